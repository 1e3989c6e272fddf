import numpy as np
import pytest
from scipy.stats import multivariate_normal
from support import small_setup, toy_sentences

import textgan_tf
from textgan_tf import UserError
from textgan_tf.cli.main import run
from textgan_tf.networks.hierarchy import find_components


@pytest.mark.parametrize("count", [1, 2, 4])
def test_the_number_of_clusters_comes_from_the_data(count):
    rng = np.random.default_rng(count)
    centres, sizes = 8 * np.eye(4)[:count], [2000, 1500, 1000, 600][:count]
    codes = np.repeat(centres, sizes, axis=0) + rng.normal(size=(sum(sizes), 4))
    parts = find_components(codes, most=12, noise=0.2, seed=0)
    assert [len(part.codes) for part in parts] == sizes
    np.testing.assert_allclose([part.mean for part in parts], centres, atol=0.15)


def test_sampling_and_naming_follow_the_fitted_mixture():
    prior = small_setup("cluster_ae", code_size=2, max_clusters=2, max_branches=3)[2]["prior"]
    rng, sizes = np.random.default_rng(0), [1500, 900, 600]
    codes = np.repeat([[30, 0], [30, 8], [-30, 0]], sizes, axis=0) + rng.normal(size=(3000, 2))
    prior.fit_to(codes, np.zeros(3000, int), 0.1)
    hierarchy = prior.hierarchy()
    expected = {"1": 0.8, "1.1": 0.5, "1.2": 0.3, "2": 0.2, "2.1": 0.2}
    assert dict(hierarchy.listed()) == pytest.approx(expected, abs=2e-3)

    def names_drawn(cluster):
        noise = rng.random((4000, prior.noise_size), "f4")
        noise[:, 1] = hierarchy.within(cluster, noise[:, 1])
        return np.array(hierarchy.likeliest(prior(noise).numpy()))

    assert np.mean(names_drawn("1") == "1.2") == pytest.approx(0.375, abs=0.03)
    assert np.mean(names_drawn("1.2") == "1.2") > 0.995 and set(names_drawn("2")) == {"2.1"}
    between = np.stack([np.full(200, 30), np.linspace(2, 6, 200)], axis=1)
    densities = [
        share * multivariate_normal(mean, factor @ factor.T).pdf(between)
        for share, mean, factor in zip(*(a[0, :2] for a in vars(hierarchy).values()), strict=True)
    ]
    assert hierarchy.likeliest(between) == [f"1.{at + 1}" for at in np.argmax(densities, axis=0)]


def test_two_kinds_of_text_fall_into_clusters_of_their_own(tmp_path, capsys):
    sums = [f"{a} + {b} = {a + b}" for a in range(30) for b in range(30)]
    tales = toy_sentences(1200)
    model = textgan_tf.train("cluster_ae", sums + tales, preset="tiny", out=tmp_path)
    tops = [{name.split(".")[0] for name in model.cluster_of(kind)} for kind in (sums, tales)]
    assert not tops[0] & tops[1]
    assert (
        np.mean(["+" in s for s in model.generate(200, cluster=min(tops[0]), novel=False)]) > 0.95
    )
    assert np.mean(["+" in s for s in model.generate(200, cluster=min(tops[1]))]) < 0.05

    capsys.readouterr()
    assert run("generate", [str(tmp_path), "--clusters", "-n", "2"]) == 0
    lines = capsys.readouterr().out.splitlines()
    expected = [
        [f"cluster {name} ({share:.1%})", *examples] for name, share, examples in model.clusters(2)
    ]
    assert [line.strip() for line in lines] == sum(expected, []) and lines[3][:4] == "    "
    assert not {line.strip() for line in lines} & {*sums, *tales}
    with pytest.raises(UserError, match="no cluster '99'"):
        model.generate(cluster=99)
