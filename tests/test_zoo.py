"""The contract that every model keeps."""

import numpy as np
import pytest
from support import TINY, metrics_rows, saved_arrays, toy_pairs, toy_sentences

import textgan_tf
from textgan_tf import UserError
from textgan_tf.cli.main import run
from textgan_tf.config import PRESETS, registry

MODELS = textgan_tf.list_models()
SENTENCE = "The quick fox naps, again."
LATER_STAGES = "swap warmup compressor game discriminator policy classifier control steer"


@pytest.fixture(scope="module")
def share(tmp_path_factory):
    return tmp_path_factory.mktemp("shared")


@pytest.mark.parametrize("name", MODELS)
def test_every_preset_is_valid(name):
    recipe = registry.find(name)
    configs = [recipe.configure(p, method=m) for p in PRESETS for m in ("tuned", "paper")]
    names = [[stage.name for stage in recipe.stages(config)] for config in configs]
    assert names[0] and all(each == names[0] for each in names)


def test_a_preset_sets_the_sizes_and_the_method_the_algorithm():
    configure = registry.find("textgan_mmd").configure
    paper, small, tuned = configure("paper"), configure("quick", method="paper"), configure("quick")
    for name in ("start", "straight_through", "habit_weight", "coverage", "keep"):
        assert getattr(paper, name) == getattr(small, name) != getattr(tuned, name)
    large = configure("large", method="paper")
    assert (large.sharpness, large.feedback_gradient) == (paper.sharpness, True) == (10_000, True)
    assert small.hidden_size == tuned.hidden_size and paper.bandwidth is None
    assert configure("paper", method="tuned") == configure("large")


@pytest.mark.slow
@pytest.mark.parametrize("method", ["tuned", "paper"])
@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("name", MODELS)
def test_every_model_takes_two_steps_at_every_preset(
    name, preset, method, data_flags, tmp_path, optimized_graphs
):
    flags = ("--preset", preset, "--steps", 2, "--validation-size", 20, "--out", tmp_path)
    flags += ("--method", method)
    assert run("train", list(map(str, ("--model", name, *data_flags(name), *flags)))) == 0
    recipe = registry.find(name)
    stages = recipe.stages(recipe.configure(preset, method=method))
    planned = {stage.name: 2 for stage in stages if stage.steps}
    assert {row["stage"]: row["step"] for row in metrics_rows(tmp_path)} == planned


@pytest.fixture(scope="module")
def one_sentence(tmp_path_factory, share):
    """Gives what a model needs, made of one sentence, and too few lines to split."""
    folder, data = tmp_path_factory.mktemp("one"), [SENTENCE] * 80
    (folder / "one.csv").write_text("text,kind\n" + f'"{SENTENCE}",a\n"{SENTENCE}",b\n' * 40)
    return lambda name: (
        {"preset": "tiny", "share": share}
        | {
            None: {"data": data},
            "pairs": {"data": ["say it"] * 80, "target_data": data},
            "labels": {"data": folder / "one.csv", "label_column": "kind"},
            "base": {"data": data, "base": folder / "base", "reward": lambda s: [1] * len(s)},
        }[registry.find(name).needs]
    )


@pytest.mark.parametrize("name", MODELS)
def test_one_sentence_is_learned_survives_training_and_reloads(
    name, one_sentence, tmp_path, request
):
    settings, recipe = one_sentence(name), registry.find(name)
    if "base" in settings and not settings["base"].exists():
        textgan_tf.train("vae", out=settings["base"], **one_sentence("vae"))
    # Teacher forcing is traced and run in full. The stages after it take two steps, eagerly.
    later = [
        n for n in recipe.config.names() if n.endswith("_steps") and n[:-6] in LATER_STAGES.split()
    ]
    if later and "base" not in settings:
        first = {n: int(n == "classifier_steps") for n in later}
        textgan_tf.train(name, out=tmp_path / "first", **settings, **first)
    if later:
        request.getfixturevalue("eager")
    model = textgan_tf.train(name, out=tmp_path / "run", **settings, **dict.fromkeys(later, 2))

    request.getfixturevalue("eager")
    loaded = textgan_tf.load(tmp_path / "run")
    stages = {stage.name for stage in recipe.stages(model.config)}
    assert {row["stage"] for row in metrics_rows(tmp_path / "run")} == set(loaded.stages) == stages
    if "target_data" in settings:
        assert model.rewrite("say it") == loaded.rewrite("say it", beam=3) == [SENTENCE]
        return
    sentences = model.generate(100, seed=3, novel=False)
    assert loaded.generate(100, seed=3, novel=False) == sentences
    if name == "ae":  # its prior lies mostly where it never trained
        assert model.rewrite(SENTENCE) == [SENTENCE]
    else:
        assert sentences.count(SENTENCE) >= 90


@pytest.mark.parametrize("name", ["vae", "seqgan", "textgan_cm"])
def test_fewer_one_word_lines_than_a_batch(name, tmp_path, eager):
    model = textgan_tf.train(name, ["yes", "no", "maybe"], preset="tiny", steps=1, out=tmp_path)
    assert {line.rstrip("…") for line in model.generate(20, novel=False)} <= {"yes", "no", "maybe"}


def test_near_codes_give_near_sentences(trained):
    model = trained("textgan_mmd")
    codes = model.sample_codes(200)
    near = model.decode(codes + np.random.default_rng(0).normal(0, 0.02, codes.shape))
    assert np.mean(np.array(near) == model.decode(codes)) > 0.7 and len(set(near)) > 150


def test_the_vae_uses_its_code(trained):
    model, sentences = trained("vae"), toy_sentences(100, seed=7)
    assert model.likelihood(sentences)["kl"] > 2
    tokens, codes = model.vocabulary.batch(sentences), model.encode(sentences, refine=False)
    losses = model.networks["generator"].negative_log_likelihood
    own, shuffled = (np.sum(losses(z, tokens)) / 100 for z in (codes, codes[::-1]))
    assert shuffled > own + 2


def test_the_transformer_learns_through_the_command(corpus_file, tmp_path, capsys):
    flags = (
        "--model",
        "lm",
        "--generator",
        "transformer",
        "--data",
        corpus_file,
        "--out",
        tmp_path,
    )
    assert run("train", list(map(str, (*flags, *TINY)))) == 0
    printed = capsys.readouterr().out.splitlines()
    assert textgan_tf.load(tmp_path).generate() == printed
    assert metrics_rows(tmp_path)[-1]["valid_perplexity"] < 4.5
    with pytest.raises(UserError, match="cannot attend"):
        textgan_tf.train("seq2seq", *toy_pairs(1)[:1], generator="transformer")


def test_file_names_are_labels(tmp_path):
    (tmp_path / "Tales.txt").write_text("\n".join(toy_sentences(100)))
    sums = (f"{a} + {b} = {a + b}\n" for a in range(9) for b in range(9))
    (tmp_path / "sums.train.txt").write_text("".join(sums))
    settings = {"preset": "tiny", "out": tmp_path / "run", "swap_steps": 0, "warmup_steps": 0}
    model = textgan_tf.train("textgan_cm", sorted(tmp_path.iterdir()), **settings)

    def share_of_sums(sentences):
        return np.mean([line[0].isdigit() for line in sentences])

    assert model.vocabulary.labels.values == {"file": ["sums", "Tales"]}
    assert share_of_sums(model.generate(200, label="sums")) > 0.95
    assert share_of_sums(model.generate(200, label={"file": "tales"})) < 0.05
    assert share_of_sums(model.generate(500, novel=False)) == pytest.approx(81 / 181, abs=0.07)
    walk = model.interpolate(labels=("tales", "sums"))
    assert (share_of_sums(walk[:1]), share_of_sums(walk[-1:])) == (0, 1)


def test_a_shared_stage_gives_the_weights_that_training_it_would(tmp_path, capsys, eager):
    settings = {"data": toy_sentences(100), "preset": "tiny", "steps": 1, "keep": "last"}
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


def test_a_ruinous_game_returns_the_model_it_began_with(tmp_path, corpus_file, share, request):
    settings = {
        "data": corpus_file,
        "preset": "tiny",
        "share": share,
        "swap_steps": 0,
        "warmup_steps": 0,
    }
    before = textgan_tf.train("textgan_mmd", out=tmp_path / "a", game_steps=0, **settings)
    request.getfixturevalue("eager")
    after = textgan_tf.train(
        "textgan_mmd", out=tmp_path / "b", game_steps=2, generator_rate=5.0, **settings
    )
    assert after.stages["game"]["kept"] == 0 and after.generate(50) == before.generate(50)
