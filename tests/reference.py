"""The papers' equations in float64 NumPy, a sentence at a time, with none of the tricks."""

import itertools

import numpy as np
from scipy.special import expit, log_softmax, softmax

from textgan_tf.runs.weights import named_variables

END = 1


def variables_of(network):
    return {key[1:]: variable for key, variable in named_variables({"": network}).items()}


def weights_of(network):
    return {key: np.asarray(v.numpy(), np.float64) for key, v in variables_of(network).items()}


def inside(w, layer):
    return {key.partition("/")[2]: w[key] for key in w if key.startswith(f"{layer}/")}


def table(w):
    return w["embedding/embeddings"]


def affine(w, name, x):
    return x @ w[f"{name}/kernel"] + w.get(f"{name}/bias", 0)


def lstm_step(gates, cell):
    write, forget, candidate, read = np.split(gates, 4)
    cell = expit(forget + 1) * cell + expit(write) * np.tanh(candidate)
    return expit(read) * np.tanh(cell), cell


def first_state(w, z):
    hidden = np.tanh(affine(w, "first_hidden", z))
    return hidden, np.zeros_like(hidden), np.zeros(table(w).shape[1])


def next_state(w, state, vector, z):
    gates = affine(w, "lstm", np.concatenate([vector, state[0]])) + affine(w, "latent_gates", z)
    return *lstm_step(gates, state[1]), state[2] + vector


def logits(w, state, banned=(0,)):
    coverage = affine(w, "coverage", state[2]) if "coverage/kernel" in w else 0
    scores = table(w) @ (affine(w, "projection", state[0]) + coverage) + w["word_bias"]
    scores[list(banned)] = -np.inf
    return scores


def each_logits(w, z, tokens, banned=(0,), banned_first=()):
    """Each token, with the logits that it is predicted by."""
    state = first_state(w, z)
    for place, token in enumerate(t for t in tokens if t):
        yield token, logits(w, state, banned + banned_first * (place == 0))
        state = next_state(w, state, table(w)[token], z)


def log_probability(w, z, tokens, *banned, **named):
    steps = each_logits(w, z, tokens, *banned, **named)
    return sum(log_softmax(scores)[token] for token, scores in steps)


def all_sentences(words, length):
    ended = [(*body, END) for n in range(length) for body in itertools.product(words, repeat=n)]
    return ended + list(itertools.product(words, repeat=length))


def soft_sentence(w, z, sharpness, length, banned=(0,)):
    """Equation 8: a row of word probabilities for each position, up to the end token."""
    state, rows = first_state(w, z), []
    while len(rows) < length and not (rows and rows[-1].argmax() == END):
        rows.append(softmax(sharpness * logits(w, state, banned)))
        state = next_state(w, state, rows[-1] @ table(w), z)
    return np.array(rows)


def straight_through_sentence(w, held, z, sharpness, count, length):
    """The argmax sentence of the weights `held`, plus how far `w` moves each word's softmax."""
    tokens = soft_sentence(held, z, 1e9, length, (0, 2)).argmax(axis=1)
    rows = np.eye(len(table(w)))[tokens]
    steps = (each_logits(weights, z, tokens, (0, 2)) for weights in (w, held))
    for row, (_, moved), (_, fixed) in zip(rows, *steps, strict=True):
        best = np.argsort(-fixed)[:count]
        row[best] += softmax(sharpness * moved[best]) - softmax(sharpness * fixed[best])
    return tokens, rows


def habit_rates(sentences):
    """Of (tokens, rows of word probabilities): ends, and repeats of 1, 2 and 3 words."""
    counts = np.zeros(4)
    for tokens, rows in sentences:
        for time, word in np.argwhere(rows):
            words = [*tokens[:time], word]
            repeats = [
                any(words[at : at + n] == words[-n:] for at in range(len(words) - n))
                for n in (1, 2, 3)
            ]
            counts += rows[time, word] * np.array([word == END, *repeats])
    return counts / sum(len(tokens) for tokens, _ in sentences)


def habit_matching(real, fake):
    return (fake - real) * np.log((fake + 0.005) / (real + 0.005)) @ [3, 1, 1, 1]


def pooled(w, vectors):
    features = []
    for kernel in (w[key] for key in w if key.startswith("window_")):
        window = len(kernel)
        padded = np.pad(vectors, [((window - 1) // 2, window // 2), (0, 0)])
        spans = [padded[place : place + window] for place in range(len(vectors))]
        features.append(np.tensordot(spans, kernel).max(axis=0))
    return np.concatenate(features) + w["bias"]


def pooled_tokens(w, batch):
    return np.array([pooled(w, table(w)[row[row > 0]]) for row in np.asarray(batch)])


def is_real(d, features):
    """TextGAN's discriminator, with soft labels."""
    hidden = expit(affine(d, "class_hidden", np.tanh(features)))
    return 0.01 + 0.98 * softmax(affine(d, "class_output", hidden), axis=1)[:, 1]


def squared_mmd(x, y, bandwidths):
    def kernel(a, b):
        distances = np.square(a[:, None] - b[None]).sum(axis=2)
        return sum(np.exp(-distances / (2 * sigma**2)).mean() for sigma in bandwidths)

    return kernel(x, x) + kernel(y, y) - 2 * kernel(x, y)


def equation_5(mean, covariance, fake_mean, fake_covariance):
    inverse, fake_inverse = np.linalg.inv(covariance), np.linalg.inv(fake_covariance)
    gap = fake_mean - mean
    trace = np.trace(fake_inverse @ covariance + inverse @ fake_covariance)
    return trace + gap @ (fake_inverse + inverse) @ gap


def slope(function, at, direction, step=1e-6):
    """The derivative along `direction`, by central differences."""
    return (function(at + step * direction) - function(at - step * direction)) / (2 * step)


def assert_gradients(gradients, function, w, rel=2e-3):
    """`gradients`, by key, are those of `function` of the weights, along random directions."""
    rng = np.random.default_rng(0)
    for key, gradient in gradients.items():
        direction = rng.normal(size=w[key].shape)
        expected = slope(lambda x, key=key: function(w | {key: x}), w[key], direction)
        found = np.sum(np.asarray(gradient) * direction)
        assert abs(found - expected) <= rel * max(abs(expected), np.linalg.norm(gradient)) + 1e-7, (
            key
        )


def lstm_outputs(kernel, vectors):
    hidden = cell = np.zeros(kernel.shape[1] // 4)
    for vector in vectors:
        hidden, cell = lstm_step(np.concatenate([vector, hidden]) @ kernel, cell)
        yield hidden


def both_ways(w, tokens):
    vectors = w["encoder/embedding/embeddings"][tokens[tokens > 0]]
    backward = list(lstm_outputs(w["backward/kernel"], vectors[::-1]))[::-1]
    return np.hstack([list(lstm_outputs(w["encoder/lstm/kernel"], vectors)), backward])


def attended(w, states, tokens, banned=(0,), banned_first=()):
    """log p(tokens | the input's states), and the weights of additive attention."""
    z = states.mean(axis=0)
    state, total, weights = first_state(w, z), 0.0, []
    for place, token in enumerate(t for t in tokens if t):
        own = np.concatenate([state[0], state[2]])
        energies = affine(w, "energy", np.tanh(affine(w, "query", own) + affine(w, "keys", states)))
        weights.append(softmax(energies[:, 0]))
        blend = np.tanh(affine(w, "blend", np.concatenate([own, weights[-1] @ states])))
        scores = logits(w, state, banned + banned_first * (place == 0))
        total += log_softmax(scores + table(w) @ affine(w, "blend_projection", blend))[token]
        state = next_state(w, state, table(w)[token], z)
    return total, np.array(weights)
