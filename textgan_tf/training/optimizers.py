"""Each player's optimizer."""

from collections.abc import Iterable, Mapping

import keras

from textgan_tf.config import Config
from textgan_tf.config.recipe import Stage

WARM_UP_SHARE = 0.03
FINAL_RATE_SHARE = 0.03


def make_optimizers(
    config: Config, stage: Stage, players: Iterable[str], steps: int
) -> dict[str, keras.optimizers.Optimizer]:
    kind = keras.optimizers.Adam if config.optimizer == "adam" else keras.optimizers.SGD
    optimizers = {}
    for player in players:
        rates = stage.learning_rate
        rate = float(rates[player] if isinstance(rates, Mapping) else rates)
        if stage.decay:
            warm_up = int(WARM_UP_SHARE * steps)
            rate = keras.optimizers.schedules.CosineDecay(
                rate * FINAL_RATE_SHARE if warm_up else rate,
                max(steps - warm_up, 1),
                alpha=FINAL_RATE_SHARE,
                warmup_target=rate if warm_up else None,
                warmup_steps=warm_up,
            )
        optimizers[player] = kind(rate, name=player)
    return optimizers
