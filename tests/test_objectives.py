"""The other objectives' losses and steps, against the equations in float64."""

import keras
import numpy as np
import pytest
import reference
from keras import ops
from scipy.special import expit, log_softmax
from stepping import changed_by_a_step, keys_of, weights
from support import objective_of, small_setup, toy_sentences

from textgan_tf.data import END, PAD, UNKNOWN
from textgan_tf.networks import Critic, GaussianPrior, LSTMDecoder, NoPrior, SteeredPrior
from textgan_tf.objectives import RewardPolicy, Steering
from textgan_tf.objectives.policy_gradient import PolicyGradient, sample
from textgan_tf.objectives.swap import swap_two_words


@pytest.mark.parametrize(
    ("model", "stage", "networks"),
    [
        ("ae", "autoencoder", ("generator", "encoder")),
        ("vae", "vae", ("generator", "encoder")),
        ("textgan_mmd", "autoencoder", ("generator", "encoder")),
        ("textgan_mmd_l", "warmup", ("generator", "discriminator")),
        ("seqgan", "mle", ("generator",)),
        ("seqgan", "discriminator", ("discriminator",)),
        ("seqgan", "policy", ("generator", "discriminator")),
        ("controlled_vae", "classifier", ("classifier",)),
        ("controlled_vae", "control", ("generator",)),
    ],
)
def test_a_stage_trains_every_weight_of_its_networks(model, stage, networks):
    objective, _, batch = objective_of(model, stage)
    expected = keys_of(objective, *networks)
    if model == "seqgan":  # its z is always 0
        expected = {key for key in expected if not key.endswith(("hidden/kernel", "gates/kernel"))}
    assert changed_by_a_step(objective, batch) == expected


def test_gradients_are_clipped_to_their_global_norm():
    objective, _, batch = objective_of("ae", "autoencoder", 1.0, clip_norm=0.5)
    before = [v.numpy() for v in objective.trainable_variables]
    assert float(objective.train_step(batch)["generator_gradient_norm"]) > 0.5
    moves = [
        np.ravel(v.numpy() - old)
        for v, old in zip(objective.trainable_variables, before, strict=True)
    ]
    assert np.linalg.norm(np.concatenate(moves)) == pytest.approx(0.5, rel=1e-4)


def test_the_vae_loss_anneals_and_grants_free_bits():
    vae, _, batch = objective_of("vae", "vae", 0.0, anneal_steps=2, free_bits=0.01)
    mean, log_variance = (x.numpy().astype("f8") for x in vae.encoder.posterior(batch["tokens"]))
    kl = 0.5 * (mean**2 + np.exp(log_variance) - 1 - log_variance).mean(axis=0)
    information = 0.5 * np.log1p(mean.var(axis=0) / np.exp(log_variance).mean(axis=0))
    assert information.min() < 0.01 < information.max()
    charged, (g,) = (
        np.sum(np.maximum(information, 0.01) + kl - information),
        weights(vae, "generator"),
    )
    for step in range(4):
        codes = mean + np.exp(log_variance / 2) * vae.noise().normal("latent", mean).numpy()
        pairs = zip(codes, batch["tokens"].numpy(), strict=True)
        expected = min(step / 2, 1) * charged - np.mean(
            [reference.log_probability(g, *p) for p in pairs]
        )
        assert float(vae.train_step(batch)["loss"]) == pytest.approx(expected, rel=1e-5)


def test_the_warm_up_cuts_generated_sentences():
    warm_up, _, batch = objective_of("textgan_mmd", "warmup", warmup_length=3)
    warm_up.generator.word_bias.assign(-50.0 * (np.arange(warm_up.generator.vocab_size) == END))
    assert float(warm_up.test_step(batch)["length"]) == 3


def test_the_swap_loss():
    swap, _, batch = objective_of("textgan_mmd", "swap")
    (d,), tokens = weights(swap, "discriminator"), batch["tokens"]
    swapped = swap_two_words(tokens, swap.noise().uniform("places", tokens, 2))
    cnn = reference.inside(d, "discriminator_cnn")
    real, fake = (
        reference.is_real(d, reference.pooled_tokens(cnn, rows)) for rows in (tokens, swapped)
    )
    expected = -np.log(real).mean() - np.log(1 - fake).mean()
    assert float(swap.train_step(batch)["loss"]) == pytest.approx(expected, rel=1e-5)


def test_the_highway_discriminators_loss():
    objective, _, batch = objective_of("seqgan", "discriminator", discriminator_dropout=0.0)
    (d,) = weights(objective, "discriminator")

    def is_real(tokens):
        features = np.maximum(
            reference.pooled_tokens(reference.inside(d, "discriminator_cnn"), tokens), 0
        )
        gate, change = np.split(reference.affine(d, "highway", features), 2, axis=1)
        highway = expit(gate) * np.maximum(change, 0) + (1 - expit(gate)) * features
        return expit(reference.affine(d, "logit", highway))

    fake = sample(objective.networks, batch, objective.noise(), "fake")[1]
    expected = -np.log(is_real(batch["tokens"])).mean() - np.log(1 - is_real(fake)).mean()
    assert float(objective.train_step(batch)["loss"]) == pytest.approx(expected, rel=1e-5)


def test_the_control_loss():
    control, _, batch = objective_of("controlled_vae", "control", 0.0)
    g, e, c = weights(control, "generator", "encoder", "classifier")
    tokens, noise = batch["tokens"].numpy(), control.noise()

    def head(w, layer, sentences):
        features = [
            reference.pooled_tokens(reference.inside(w, layer), [row])[0] for row in sentences
        ]
        return reference.affine(w, "head", np.tanh(features))

    mean, log_variance = np.split(head(e, "encoder", tokens), 2, axis=1)
    own = np.hstack(
        [mean + np.exp(log_variance / 2) * noise.normal("latent", mean), batch["labels"]]
    )
    nll = -np.mean([reference.log_probability(g, *pair) for pair in zip(own, tokens, strict=True)])
    codes = control.prior(noise.uniform("prior", tokens, control.prior.noise_size)).numpy()
    codes[1::2, :8] = mean[1::2]
    written = [
        reference.soft_sentence(g, z, 1e9, tokens.shape[1], (PAD, UNKNOWN)).argmax(1) for z in codes
    ]
    attribute = -np.sum(
        codes[:, 8:] * log_softmax(head(c, "classifier_features", written), 1), 1
    ).mean()
    kept = np.square(head(e, "encoder", written)[:, :8] - codes[:, :8]).sum(axis=1).mean()
    expected = nll + 5 * attribute + 0.1 * kept
    assert float(control.train_step(batch)["loss"]) == pytest.approx(expected, rel=1e-4)


def test_the_steering_losses():
    prior, rng = SteeredPrior(GaussianPrior(3), 4, precision="float32"), np.random.default_rng(0)
    prior.step.kernel.assign(rng.normal(size=(4, 3)))
    steering = Steering(prior, Critic(3, 4), LSTMDecoder(6, 4, 3, 4, 4), distance_weight=0.3)
    steering.compile(keras.optimizers.SGD(0.0))
    a, c = weights(steering, "prior", "critic")

    def critic(z):
        for layer in ("first", "second"):
            z = reference.affine(c, layer, z)
            z = z * expit(z)
        return expit(reference.affine(c, "logit", z))[:, 0]

    drawn, rewards = rng.normal(size=(5, 3)), rng.random(10)
    step = reference.affine(a, "step", np.tanh(reference.affine(a, "hidden", drawn)))
    tried = np.concatenate([drawn, drawn + step])
    logs = steering.learn(ops.array(tried, "float32"), ops.array(rewards, "float32"))
    judged = critic(tried)
    expected = -np.mean(rewards * np.log(judged) + (1 - rewards) * np.log(1 - judged))
    assert float(logs["critic_loss"]) == pytest.approx(expected, rel=1e-5)
    expected = -np.log(judged[5:]).mean() + 0.3 * np.square(step).sum(axis=1).mean() / 2
    assert float(logs["loss"]) == pytest.approx(expected, rel=1e-5)


def test_the_policy_step_is_the_gradient_of_the_expected_reward_by_enumeration():
    generator = LSTMDecoder(5, 3, 1, 4, 4, precision="float32")
    objective = PolicyGradient({"generator": generator, "prior": NoPrior(1)}, clip_norm=1e9)
    objective.compile(keras.optimizers.SGD(1.0))
    before, rng = reference.weights_of(generator), np.random.default_rng(0)
    every = np.array([s + (0,) * (3 - len(s)) for s in reference.all_sentences((2, 3, 4), 3)], "i4")
    rewards = rng.normal(size=len(every))

    def probabilities(w):
        return np.exp([reference.log_probability(w, np.zeros(1), row) for row in every])

    odds = probabilities(before)
    shares = (every[:, None, :, None] == every[None, :, :, None]).cumprod(axis=2)[..., 0] * odds[
        :, None
    ]
    values = (shares * rewards[:, None]).sum(axis=1) / shares.sum(axis=1) * (every > 0)
    rows = np.repeat(np.arange(len(every)), np.round(odds * 20_000).astype(int))  # a perfect sample
    objective.reinforce(np.zeros((len(rows), 1), "f4"), every[rows], values[rows].astype("f4"))

    after = reference.weights_of(generator)
    steps = {key: after[key] - before[key] for key in before}
    reference.assert_gradients(steps, lambda w: probabilities(w) @ rewards, before, rel=1e-2)
    for key, lagged in reference.weights_of(objective.rollout_policy).items():
        np.testing.assert_allclose(lagged, 0.8 * before[key] + 0.2 * after[key], atol=1e-6)


def test_a_word_pays_the_log_ratio_of_the_rest_of_its_sentence():
    _, corpus, networks = small_setup("lm", toy_sentences(5))
    objective, generator = RewardPolicy(networks), networks["generator"]
    before, tokens = reference.weights_of(generator), corpus.train.chunks(5)[0]["tokens"]
    generator.projection.kernel.assign(generator.projection.kernel * 1.5)
    after = reference.weights_of(generator)

    def log_ratio(words):
        new, old = (
            reference.log_probability(w, np.zeros(1), words, (PAD, UNKNOWN))
            for w in (after, before)
        )
        return new - old

    exact = [[log_ratio(row) - log_ratio(row[:at]) for at in range(len(row))] for row in tokens]
    np.testing.assert_allclose(objective.costs(np.zeros((5, 1), "f4"), tokens), exact, atol=1e-4)


def test_seqgans_rounds_and_its_l2_term():
    settings = {"discriminator_dropout": 0.0, "round_steps": 3, "rollouts": 1}
    losses = []
    for l2 in (0.0, 0.2):
        game, _, batch = objective_of("seqgan", "policy", discriminator_l2=l2, **settings)
        kernel = game.discriminator.logit.kernel.numpy()
        losses.append(float(game.train_step(batch)["discriminator_loss"]))
    # The authors' two logits are +-kernel / 2 at their smallest, and their loss is half of ours.
    assert losses[1] - losses[0] == pytest.approx(2 * 0.2 * np.square(kernel / 2).sum(), rel=1e-3)
    for _ in range(3):
        game.train_step(batch)
    assert [int(game.optimizer_of(player).iterations) for player in game.players] == [2, 4]


def test_a_sample_that_ends_too_early_or_never_is_worth_nothing():
    game = objective_of("seqgan", "policy")[0]
    game.shortest, tokens = 2, np.array([[4, 1, 0, 0], [4, 5, 1, 0], [4, 5, 6, 7]], "i4")
    expected = game.discriminator(tokens).numpy() * [0, 1, 0]
    np.testing.assert_allclose(game.reward(tokens), expected)
