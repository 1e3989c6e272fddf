"""TextGAN (Zhang et al. 2017). Its four forms differ only in what the generator matches."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from textgan_tf.config import option
from textgan_tf.config.options import checked
from textgan_tf.config.recipe import Networks, Recipe, Stage, at_every_preset, overlay
from textgan_tf.config.registry import register
from textgan_tf.data.vocabulary import Vocabulary
from textgan_tf.settings import (
    AUTOENCODER_PRESETS,
    FINE_TUNING_PRESETS,
    UNLIMITED,
    AutoencoderConfig,
    LabelledConfig,
)

from . import ae

WARMUP_EPOCHS, SWAP_EPOCHS = 2, 2
COMPRESSED_SHARE = 200 / 900


# Each config adds what one more stage reads, so that runs can share the stages before it.
@dataclass(frozen=True, kw_only=True)
class NoisyCodeConfig(AutoencoderConfig):
    """The latent code (textgan_*, cluster_ae)."""

    encoder: Literal["rnn", "cnn"] = option("cnn", "what reads the sentence")
    code_size: int | None = option(
        None, "dimensions of the latent code z; unset, 3 for each word of a mean sentence", 1
    )
    code_noise: float = option(0.55, "deviation of the noise added to codes in pre-training")
    prior_noise: float = option(0.2, "deviation of the noise that the fitted prior allows for")


@dataclass(frozen=True, kw_only=True)
class CodeConfig(NoisyCodeConfig, LabelledConfig):
    """TextGAN's prior."""

    start: Literal["fitted", "paper"] = option(
        "fitted", "a small noisy code with a fitted prior, or the paper's features with U(-1, 1)"
    )
    prior_parts: int = option(16, "Gaussians in the fitted prior", 1)


@dataclass(frozen=True, kw_only=True)
class SwapConfig(CodeConfig):
    """TextGAN's discriminator."""

    swap_steps: int = option(200, "most steps of D's pre-training on swapped words", 0)
    swap_rate: float = option(2e-3, "learning rate of D's pre-training")
    head_size: int = option(200, "hidden units of the real/fake head", 1)
    batch_norm: bool = option(False, "normalise D's features before the tanh")
    soft_labels: float = option(0.01, "D's probability stays this far from 0 and 1", 0, 0.49)


@dataclass(frozen=True, kw_only=True)
class WarmupConfig(SwapConfig):
    """TextGAN's players, in the warm-up and the game."""

    warmup_steps: int = option(0, "most steps of the mean-matching warm-up", 0)
    warmup_length: int = option(15, "generated sentences are cut here in the warm-up", 1)
    generator_rate: float = option(3e-4, "G's learning rate in the game")
    discriminator_rate: float = option(1e-3, "D's learning rate in the game")
    generator_steps: int = option(5, "K: generator steps to one of the discriminator", 1)
    sharpness: float = option(2.0, "L of the soft-argmax", 1e-6)
    straight_through: int = option(
        8, "write by argmax, and pass the gradient through this many best words; 0 is soft-argmax"
    )
    feedback_gradient: bool = option(
        True, "let soft-argmax's gradient pass through the words that are fed back, too"
    )
    known_only: bool = option(True, "play on sentences without unknown words")
    likelihood_weight: float = option(0.03, "weight of the autoencoder's loss in G's loss")
    habit_weight: float = option(4.0, "weight of matching how often sentences end and repeat")
    reconstruction_weight: float = option(0.01, "lambda_r of equation 2")
    matching_weight: float = option(0.001, "lambda_m of equation 2")


@dataclass(frozen=True, kw_only=True)
class GameConfig(WarmupConfig):
    """TextGAN's game."""

    game_steps: int = option(300, "most generator steps of the game", 0)
    game_decay: bool = option(True, "lower the game's learning rates along a cosine")
    game_epochs: float = option(50, "most epochs of the game")
    frequency_rounds: int = option(20, "rounds of fitting G's bias to the words' frequencies", 0)
    matching: str = option("mmd", "G's loss: mean, covariance, mmd, gan, none, or your own")
    compress: bool = option(False, "match compressed features, as textgan_mmd_l does")
    compressed_size: int | None = option(
        None, "match this many compressed features; unset, 2/9 of them, as in the paper"
    )
    compressor_hidden: int | None = option(
        None, "the compressor's hidden units; unset, as many as the features"
    )
    compressor_steps: int = option(50, "steps of the compressor's pre-training", 0)
    compressor_speed: float = option(0.05, "its learning rate, as a share of D's", 0, 1)
    bandwidth: float | None = option(
        None, "the middle one of the five kernels; unset, the running median distance", 1e-6
    )
    window: int = option(20, "batches that the moving statistics remember", 1)
    ridge: float = option(0.1, "added to the diagonal of the covariances", 1e-6)
    feature_depth: float = option(
        2 / 3, "with a pretrained generator: the share of its layers that give the features", 0, 1
    )
    real_sentences: int = option(4096, "with one: how many real sentences are matched", 2)
    discount: float = option(
        0.6, "with one: the share of the next word's return a word earns", 0, 1
    )
    start_temperature: float = option(1.0, "with one: the game begins by cooling it to this", 0.1)

    @property
    def compresses(self) -> bool:
        return self.compress if self.compressed_size is None else self.compressed_size > 0


def code_size_for(config: NoisyCodeConfig, vocabulary: Vocabulary) -> int:
    """Too small a code leaves argmax to repeat safe phrases; too large a one gives word salad."""
    per_token = 1 if config.tokens == "char" else 3
    return config.code_size or min(max(round(per_token * vocabulary.mean_length), 8), 128)


def noisy_autoencoder(
    config: NoisyCodeConfig, vocabulary: Vocabulary, make_prior: Callable[..., Any]
) -> Networks:
    from textgan_tf.networks import SphericalEncoder
    from textgan_tf.networks.builders import make_decoder, make_features, prior_options

    size = code_size_for(config, vocabulary)
    encoder = make_features(
        config, vocabulary, config.encoder, size if config.pretrained else config.filters
    )
    if not config.pretrained:  # whose frozen features are the code
        encoder = SphericalEncoder(encoder, size, **config.network_options)
    prior = make_prior(size, **prior_options(config, vocabulary))
    return {
        "encoder": encoder,
        "prior": prior,
        "generator": make_decoder(config, vocabulary, prior.latent_size),
    }


def networks(config: GameConfig, vocabulary: Vocabulary) -> Networks:
    from textgan_tf.networks import Compressor, Discriminator, MixturePrior
    from textgan_tf.networks.builders import make_features

    if config.start == "paper":
        built = ae.networks(config, vocabulary)
    else:
        built = noisy_autoencoder(
            config, vocabulary, partial(MixturePrior, components=config.prior_parts)
        )
    if config.pretrained:  # its game makes features of its own
        return built
    cnn = make_features(config, vocabulary, "cnn", config.filters, "discriminator_cnn")
    heads, options = (built["prior"].latent_size, config.head_size), config.network_options
    bounded = "tanh" if config.start == "paper" else None  # as the codes are
    built["discriminator"] = Discriminator(cnn, *heads, config.batch_norm, bounded, **options)
    if config.compresses:
        size = config.compressed_size or round(COMPRESSED_SHARE * cnn.size)
        built["compressor"] = Compressor(cnn.size, size, config.compressor_hidden, **options)
    return built


def autoencoder_stage(config: NoisyCodeConfig, reads: type[NoisyCodeConfig]) -> Stage:
    noise: dict[str, Any] = {"latent_noise": config.code_noise, "prior_noise": config.prior_noise}
    # It writes best at the end of its schedule, even where its validation loss has risen.
    return config.teacher_forcing(
        "autoencoder", partial(ae.autoencoder, config, **noise), reads, judge="last"
    )


def textgan(config: GameConfig, stage: str, networks: Networks) -> Any:
    """The objective of the "warmup", "compressor" or "game" stage."""
    from textgan_tf.objectives import CompressorPretraining, StandardGAN, TextGAN
    from textgan_tf.objectives.matchers import matcher_named

    warm_up, is_standard = stage == "warmup", stage == "game" and config.matching == "gan"
    kind = (
        StandardGAN if is_standard else CompressorPretraining if stage == "compressor" else TextGAN
    )
    compressor = None if warm_up else networks.get("compressor")
    matcher = matcher_named(
        "mean" if warm_up or config.matching == "gan" else config.matching,
        networks["discriminator"].size if compressor is None else compressor.size,
        len(networks["prior"].one_hots),
        window=config.window,
        bandwidth=config.bandwidth,
        ridge=config.ridge,
    )
    return kind(
        networks["generator"],
        networks["discriminator"],
        compressor,
        prior=networks["prior"],
        encoder=networks["encoder"],
        matching=matcher,
        generator_steps=config.generator_steps,
        reconstruction_weight=config.reconstruction_weight,
        matching_weight=config.matching_weight,
        compressor_speed=config.compressor_speed,
        soft_labels=config.soft_labels,
        sharpness=config.sharpness,
        straight_through=config.straight_through,
        feedback_gradient=config.feedback_gradient,
        sequence_length=config.warmup_length if warm_up else None,
        known_only=config.known_only,
        habit_weight=config.habit_weight,
        likelihood_weight=config.likelihood_weight,
        latent_noise=config.code_noise,
        frequency_rounds=config.frequency_rounds if stage == "game" else 0,
        name=stage,
        **config.objective_options,
    )


def sampled_textgan(config: GameConfig, networks: Networks) -> Any:
    """The objective of a pretrained generator's game."""
    from textgan_tf.networks import TransformerFeatures
    from textgan_tf.objectives import SampledTextGAN
    from textgan_tf.objectives.matchers import matcher_named

    generator = networks["generator"]
    shape = generator.transformer.shape
    layers, size = max(round(config.feature_depth * shape.layers), 1), shape.width
    if config.compresses:
        size = min(config.compressed_size or round(COMPRESSED_SHARE * size), size)
    return SampledTextGAN(
        generator,
        TransformerFeatures.copied_from(generator, layers, size),
        networks["prior"],
        matcher_named(config.matching, size, 1, bandwidth=config.bandwidth, ridge=config.ridge),
        networks["encoder"],
        real_sentences=config.real_sentences,
        window=config.window,
        discount=config.discount,
        start_temperature=config.start_temperature,
        frequency_rounds=config.frequency_rounds,
        likelihood_weight=config.likelihood_weight,
        latent_noise=config.code_noise,
        **config.objective_options,
    )


def pretrained_stages(config: GameConfig) -> list[Stage]:
    from textgan_tf.objectives.matchers import MATCHERS

    def look_at(objective: Any, corpus: Any) -> None:
        objective.look_at(corpus.train)

    checked("matching", config.matching, str, list(MATCHERS))
    checked("start", config.start, str, ["fitted"])
    limits = (config.game_steps, config.generator_rate, config.game_epochs, config.game_decay)
    game = Stage("game", partial(sampled_textgan, config), *limits, "samples", prepare=look_at)
    return [autoencoder_stage(config, CodeConfig), game]


def stages(config: GameConfig) -> list[Stage]:
    from textgan_tf.objectives import SwapPretraining
    from textgan_tf.objectives.matchers import MATCHERS

    def swap(networks: Networks) -> SwapPretraining:
        return SwapPretraining(
            networks["discriminator"], config.soft_labels, **config.objective_options
        )

    if config.pretrained:
        return pretrained_stages(config)
    checked("matching", config.matching, str, [*MATCHERS, "gan"])
    warm_up, compressor, game = (
        partial(textgan, config, stage) for stage in ("warmup", "compressor", "game")
    )
    rates = {"generator": config.generator_rate, "discriminator": config.discriminator_rate}
    warm_up_limits = (config.warmup_steps, rates, WARMUP_EPOCHS)
    game_limits = (config.game_steps, rates, config.game_epochs, config.game_decay)
    return [
        *(
            ae.stages(config)
            if config.start == "paper"
            else [autoencoder_stage(config, CodeConfig)]
        ),
        Stage("swap", swap, config.swap_steps, config.swap_rate, SWAP_EPOCHS, reads=SwapConfig),
        Stage("warmup", warm_up, *warm_up_limits, judge="samples", reads=WarmupConfig),
        *[Stage("compressor", compressor, config.compressor_steps, config.discriminator_rate)]
        * config.compresses,
        Stage("game", game, *game_limits, judge="samples"),
    ]


PRESETS = overlay(
    AUTOENCODER_PRESETS,
    tiny={"code_size": 8, "head_size": 16, "swap_steps": 10, "warmup_steps": 5, "game_steps": 20}
    | {"compressor_steps": 5, "frequency_rounds": 0},
    standard={"prior_parts": 32, "swap_steps": 300, "game_steps": 400},
    large={"prior_parts": 64, "swap_steps": 5000, "game_steps": 3000},
    paper={"swap_rate": 2e-4, "compressor_steps": 1000}
    | dict.fromkeys(("swap_steps", "warmup_steps", "game_steps"), UNLIMITED),
)


def _rates(rate: float) -> dict[str, Any]:
    return {"generator_rate": rate, "discriminator_rate": rate}


# The paper takes 200,000 steps. Its gradient is so noisy that a few thousand get nowhere.
_SHORT_GAME = _rates(5e-4) | {"sharpness": 10.0, "feedback_gradient": False, "game_decay": True}
PAPER_METHOD = overlay(
    overlay(
        at_every_preset(
            start="paper",
            file_labels=False,
            sharpness=10_000.0,
            straight_through=0,
            likelihood_weight=0.0,
            habit_weight=0.0,
            frequency_rounds=0,
            known_only=False,
            game_decay=False,
        ),
        **ae.PAPER_METHOD,
    ),
    tiny=_rates(1e-3),
    quick=_SHORT_GAME | {"warmup_steps": 200, "game_steps": 1000},
    standard=_SHORT_GAME | {"warmup_steps": 300, "game_steps": 2400},
    large=_rates(5e-5) | {"warmup_steps": 2000, "game_steps": 30_000},
    paper=_rates(5e-5),
)

# With the authors' ridge, a short game shrinks the sentences to a few words.
PAPER_COVARIANCE_METHOD = overlay(PAPER_METHOD, quick={"ridge": 2.0}, standard={"ridge": 2.0})

# The words are sampled, so the prior allows for all the noise that the generator was trained with.
_SAMPLED = {"prior_noise": 0.55, "generator_rate": 2e-5, "likelihood_weight": 0.0, "window": 16}
PRETRAINED = overlay(
    overlay(FINE_TUNING_PRESETS, **at_every_preset(**_SAMPLED)),
    tiny={"game_steps": 4, "real_sentences": 128, "window": 4},
    quick={"game_steps": 100, "window": 24},
    standard={"game_steps": 600, "real_sentences": 8192},
    large={"game_steps": 5000, "real_sentences": 16384},
)

for name, summary, defaults in (
    ("textgan_mm", "TextGAN: mean matching", {"matching": "mean"}),
    ("textgan_cm", "TextGAN: covariance matching", {"matching": "covariance"}),
    ("textgan_mmd", "TextGAN: maximum mean discrepancy", {}),
    ("textgan_mmd_l", "TextGAN: MMD on compressed features", {"compress": True}),
    ("gan", "TextGAN's networks under the standard GAN loss, as a control", {"matching": "gan"}),
):
    parts = (GameConfig, networks, stages, PRESETS, defaults)
    pretrained = None if name == "gan" else PRETRAINED
    paper_method = PAPER_COVARIANCE_METHOD if name == "textgan_cm" else PAPER_METHOD
    register(Recipe(name, summary, *parts, paper_method=paper_method, pretrained=pretrained))
