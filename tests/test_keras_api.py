"""The models under plain `compile` and `fit`, without the runner."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from support import share_with, toy_sentences

import textgan_tf as tg

SENTENCES = toy_sentences(300)
VOCABULARY = tg.Vocabulary.learn(SENTENCES)
TOKENS, SIZE, EXACT = VOCABULARY.batch(SENTENCES), len(VOCABULARY), {"precision": "float32"}


def generator():
    return tg.LSTMDecoder(SIZE, VOCABULARY.sequence_length, 4, 8, 16, **EXACT)


def cnn():
    return tg.SentenceCNN(SIZE, 8, 4, [2], **EXACT)


MODELS = {
    "TextGAN": lambda: tg.TextGAN(
        generator(), tg.Discriminator(cnn(), 4, 4), tg.Compressor(4, 2), generator_steps=2
    ),
    "Autoencoder": lambda: tg.Autoencoder(tg.SphericalEncoder(cnn(), 4), generator(), dropout=0.1),
    "VAE": lambda: tg.VAE(tg.GaussianEncoder(cnn(), 4), generator()),
    "SeqGAN": lambda: tg.SeqGAN(generator(), tg.HighwayDiscriminator(cnn()), rollouts=1),
    "LanguageModel": lambda: tg.LanguageModel(generator()),
}


@pytest.mark.parametrize("name", MODELS)
def test_a_saved_model_goes_on_exactly_under_ordinary_callbacks(name, tmp_path, eager):
    model, data = MODELS[name](), tf.data.Dataset.from_tensor_slices(TOKENS[:8]).batch(8)
    assert isinstance(model, keras.Model) and "train_step" in vars(type(model))
    model.compile(keras.optimizers.Adam(0.01))
    callbacks = [
        keras.callbacks.LearningRateScheduler(lambda epoch, rate: rate / 2),
        keras.callbacks.ModelCheckpoint(tmp_path / "model.keras"),
        keras.callbacks.CSVLogger(tmp_path / "log.csv"),
        keras.callbacks.EarlyStopping("val_loss", mode="min"),
    ]
    history = model.fit(data, validation_data=data, callbacks=callbacks, verbose=0).history
    assert np.isfinite(history["loss"] + history["val_loss"]).all()
    assert [float(model.optimizer_of(p).learning_rate) for p in model.players] == pytest.approx(
        [0.005] * len(model.players)
    )

    loaded = keras.saving.load_model(tmp_path / "model.keras")
    for each in (model, loaded):
        each.fit(data, verbose=0)
    for ours, theirs in zip(model.get_weights(), loaded.get_weights(), strict=True):
        np.testing.assert_array_equal(ours, theirs)


def test_logs_are_epoch_means_and_batches_may_have_any_width():
    rows = tf.RaggedTensor.from_tensor(TOKENS[:64].astype("i8"), padding=0)
    data = tf.data.Dataset.from_tensor_slices(rows).map(lambda row: row).padded_batch(16)
    model = MODELS["LanguageModel"]()
    model.compile(keras.optimizers.SGD(0.0))
    losses = model.generator.negative_log_likelihood(np.zeros((64, 4), "f4"), TOKENS[:64])
    history = model.fit(data, epochs=2, verbose=0).history
    assert history["loss"] == pytest.approx([np.sum(losses) / 64] * 2, rel=1e-5)
    with pytest.raises(tg.UserError, match="sequence_length is"):
        model.train_step(np.pad(TOKENS, [(0, 0), (0, 1)]))


def test_seqgan_raises_a_known_reward():
    wanted = VOCABULARY.batch("cat")[0, 0]

    class LikesCats(tg.SeqGAN):
        def reward(self, tokens):
            return keras.ops.cast(keras.ops.any(tokens == wanted, axis=1), "float32")

    model = LikesCats(generator(), tg.HighwayDiscriminator(cnn()), rollouts=2)
    model.compile({"generator": keras.optimizers.Adam(0.03), "discriminator": "sgd"})
    before = share_with(["cat"], VOCABULARY.decode(model.generate(300)))
    model.fit(TOKENS[:288], batch_size=32, epochs=5, verbose=0)
    assert before < 0.4 and share_with(["cat"], VOCABULARY.decode(model.generate(300))) > 0.9
