"""The contract that every model keeps."""

import statistics

import numpy as np
import pytest
from support import metrics_rows, saved_arrays, toy_sentences

import textgan_tf
from textgan_tf import TextGANError, UserError
from textgan_tf.config import PRESETS, registry
from textgan_tf.data.batches import Dataset
from textgan_tf.data.corpus import load_corpus
from textgan_tf.data.sources import Sources
from textgan_tf.objectives.likelihood import sentence_losses

MODELS = textgan_tf.list_models()
SENTENCE = "the quick fox naps, again."


@pytest.fixture(scope="module")
def share(tmp_path_factory):
    return tmp_path_factory.mktemp("shared")


@pytest.mark.parametrize("name", MODELS)
def test_every_preset_is_valid(name):
    recipe = registry.find(name)
    assert all(recipe.stages(recipe.configure(preset)) for preset in PRESETS)


def repeated(name, folder, share):
    """What the model needs, made of one sentence: six words, and too few lines to split."""
    needs, data = registry.find(name).needs, [SENTENCE] * 80
    if needs == "pairs":
        return {"data": ["say it"] * 80, "target_data": data}
    if needs == "labels":
        (folder / "one.csv").write_text("text,kind\n" + f'"{SENTENCE}",a\n"{SENTENCE}",b\n' * 40)
        return {"data": folder / "one.csv", "label_column": "kind"}
    if needs == "base":
        textgan_tf.train("textgan_mmd", data, preset="tiny", out=folder / "base", share=share)
        return {"data": data, "base": folder / "base", "reward": lambda lines: [1] * len(lines)}
    return {"data": data}


@pytest.mark.parametrize("name", MODELS)
def test_one_sentence_is_learned_survives_training_and_reloads(name, tmp_path, share):
    settings = repeated(name, tmp_path, share) | {"preset": "tiny", "share": share}
    model = textgan_tf.train(name, out=tmp_path / "run", **settings)
    loaded = textgan_tf.load(tmp_path / "run")
    assert {row["stage"] for row in metrics_rows(tmp_path / "run")} == set(loaded.stages)
    if "target_data" in settings:
        assert model.rewrite("say it") == loaded.rewrite("say it", beam=3) == [SENTENCE]
        return
    sentences = model.generate(100, seed=3)
    assert loaded.generate(100, seed=3) == sentences
    if name == "ae":  # its prior lies mostly where it never trained
        assert (
            model.decode(model.encode(SENTENCE, refine=False))
            == [statistics.mode(sentences)]
            == [SENTENCE]
        )
        return
    assert sentences.count(SENTENCE) >= 90
    with pytest.raises(TextGANError, match="found only . of 50"):
        model.generate(50, unique=True, temperature=0)


@pytest.mark.parametrize("name", ["vae", "seqgan", "textgan_cm"])
def test_fewer_one_word_lines_than_a_batch(name, tmp_path):
    model = textgan_tf.train(name, ["yes", "no", "maybe"], preset="tiny", steps=6, out=tmp_path)
    assert set(model.generate(20)) <= {"yes", "no", "maybe"}


@pytest.fixture(scope="module")
def textgan(tmp_path_factory):
    settings = {"preset": "tiny", "train_steps": 400, "train_epochs": 99, "code_size": 16}
    return textgan_tf.train(
        "textgan_mmd", toy_sentences(3000), out=tmp_path_factory.mktemp("run"), **settings
    )


def test_typed_sentences_come_back_and_near_codes_give_near_sentences(textgan):
    ends = ["the red cat sees a boat.", "my sailor paints the river at night."]
    walk = textgan.interpolate(*ends)
    assert [walk[0], walk[-1]] == ends and len(set(walk)) > 2
    codes = textgan.sample_codes(200)
    assert textgan.decode(codes) == textgan.generate(200)
    near = textgan.decode(codes + np.random.default_rng(0).normal(0, 0.02, codes.shape))
    assert np.mean(np.array(near) == textgan.decode(codes)) > 0.7


def test_unique_and_novel(textgan):
    assert textgan.is_copied(textgan.generate(700)).any()
    sentences = textgan.generate(700, unique=True, novel=True)
    corpus = load_corpus(Sources([toy_sentences(3000)]), textgan.config)
    training = {
        textgan.vocabulary.tokenizer.join(s) for s in corpus.splits["train"].text.sentences()
    }
    assert len(set(sentences) - training) == 700


def test_the_vae_uses_its_code(tmp_path):
    model = textgan_tf.train(
        "vae", toy_sentences(3000), preset="tiny", train_steps=300, out=tmp_path
    )
    text = load_corpus(Sources([toy_sentences(100, seed=7)]), model.config).splits["train"]
    assert model.likelihood(text.text)["kl"] > 2
    (batch,) = Dataset.of(text, model.vocabulary).chunks(100)
    codes = model.networks["encoder"](batch["tokens"]).numpy()
    own, shuffled = (
        np.mean(sentence_losses(model.networks["generator"], z, batch))
        for z in (codes, codes[::-1])
    )
    assert shuffled > own + 2


@pytest.mark.parametrize("name", ["textgan_mmd", "textgan_cm"])
def test_file_names_are_labels(name, tmp_path, tmp_path_factory, share):
    folder = tmp_path_factory.mktemp("styles")
    (folder / "tales.txt").write_text("\n".join(toy_sentences(100)))
    (folder / "sums.train.txt").write_text(
        "".join(f"{a} + {b} = {a + b}\n" for a in range(9) for b in range(9))
    )
    model = textgan_tf.train(
        name, sorted(folder.iterdir()), preset="tiny", out=tmp_path, share=share
    )

    def share_of_sums(sentences):
        return np.mean([line[0].isdigit() for line in sentences])

    assert share_of_sums(model.generate(200, label="sums")) > 0.95
    assert share_of_sums(model.generate(200, label={"file": "tales"})) < 0.05
    assert 0.35 < share_of_sums(model.generate(200)) < 0.65
    walk = model.interpolate(labels=("tales", "sums"))
    assert (share_of_sums(walk[:1]), share_of_sums(walk[-1:])) == (0, 1)


def test_a_shared_stage_gives_the_weights_that_training_it_would(tmp_path, corpus_file, capsys):
    settings = {"data": corpus_file, "preset": "tiny", "steps": 4}
    textgan_tf.train("textgan_mmd_l", out=tmp_path / "a", share=tmp_path / "shared", **settings)
    capsys.readouterr()
    textgan_tf.train("textgan_mm", out=tmp_path / "b", share=tmp_path / "shared", **settings)
    assert capsys.readouterr().err.count("shared with") == 3
    textgan_tf.train("textgan_mm", out=tmp_path / "c", **settings)
    np.testing.assert_equal(*(saved_arrays(tmp_path / run / "weights.npz") for run in "bc"))


def test_models_are_listed_by_what_they_need():
    assert textgan_tf.list_models(needs="base") == ["reward", "steer"]
    assert (
        {"lm", "cluster_ae"} < set(textgan_tf.list_models(needs=None)) < set(MODELS) - {"seq2seq"}
    )


def test_a_name_is_registered_once():
    with pytest.raises(UserError, match="already registered"):
        textgan_tf.register(registry.find("ae"))


def test_a_ruinous_game_returns_the_model_it_began_with(tmp_path, corpus_file, share):
    settings = {"data": corpus_file, "preset": "tiny", "warmup_steps": 0, "share": share}
    before = textgan_tf.train("textgan_mmd", out=tmp_path / "a", game_steps=0, **settings)
    after = textgan_tf.train("textgan_mmd", out=tmp_path / "b", generator_rate=5.0, **settings)
    assert after.stages["game"]["kept"] == 0 and after.generate(50) == before.generate(50)
