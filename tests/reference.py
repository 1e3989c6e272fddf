"""The paper's equations in float64 NumPy, a sentence at a time, with none of the tricks."""

import numpy as np
from scipy.special import expit, log_softmax, softmax

END = 1


def weights_of(network):
    return {v.name: np.asarray(v.numpy(), np.float64) for v in network.weights}


def first_state(w, z):
    hidden = np.tanh(z @ w["first_hidden_kernel"] + w["first_hidden_bias"])
    return hidden, np.zeros_like(hidden), np.zeros(w["table"].shape[1])


def next_state(w, state, vector, z):
    kernel = np.concatenate([w["recurrent"], w["code_gates_kernel"]])
    gates = np.concatenate([vector, state[0], z]) @ kernel + w["code_gates_bias"]
    write, keep, candidate, read = np.split(gates, 4)
    memory = expit(keep + 1) * state[1] + expit(write) * np.tanh(candidate)
    return expit(read) * np.tanh(memory), memory, state[2] + vector


def logits(w, state, banned=(0,)):
    coverage = state[2] @ w["coverage"] if "coverage" in w else 0
    scores = w["table"] @ (state[0] @ w["projection"] + coverage) + w["word_bias"]
    scores[list(banned)] = -np.inf
    return scores


def log_probability(w, z, tokens, banned=(0,), banned_first=()):
    state, total = first_state(w, z), 0.0
    for place, token in enumerate(t for t in tokens if t):
        total += log_softmax(logits(w, state, banned + banned_first * (place == 0)))[token]
        state = next_state(w, state, w["table"][token], z)
    return total


def soft_sentence(w, z, sharpness, width):
    """Equation 8: a row of word shares for each position, up to the end token."""
    state, rows = first_state(w, z), []
    while len(rows) < width and not (rows and rows[-1].argmax() == END):
        rows.append(softmax(sharpness * logits(w, state)))
        state = next_state(w, state, rows[-1] @ w["table"], z)
    return np.array(rows)


def pooled(w, vectors, windows=(3, 4, 5)):
    features = []
    for window in windows:
        padded = np.pad(vectors, [((window - 1) // 2, window // 2), (0, 0)])
        spans = [padded[place : place + window].ravel() for place in range(len(vectors))]
        features.append((np.array(spans) @ w[f"window_{window}"]).max(axis=0))
    return np.concatenate(features) + w["bias"]


def pooled_tokens(w, batch):
    return np.array([pooled(w, w["table"][row[row > 0]]) for row in batch])


def affine(w, name, x):
    return x @ w[f"{name}_kernel"] + w[f"{name}_bias"]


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


def lstm_outputs(recurrent, vectors):
    hidden = memory = np.zeros(recurrent.shape[1] // 4)
    for vector in vectors:
        write, keep, candidate, read = np.split(np.concatenate([vector, hidden]) @ recurrent, 4)
        memory = expit(keep + 1) * memory + expit(write) * np.tanh(candidate)
        hidden = expit(read) * np.tanh(memory)
        yield hidden


def both_ways(w, tokens):
    vectors = w["table"][tokens[tokens > 0]]
    backward = list(lstm_outputs(w["backward"], vectors[::-1]))[::-1]
    return np.hstack([list(lstm_outputs(w["recurrent"], vectors)), backward])


def attended(w, states, tokens, banned=(0,), banned_first=()):
    """log p(tokens | the input's states), and the weights of additive attention."""
    z = states.mean(axis=0)
    state, total, weights = first_state(w, z), 0.0, []
    for place, token in enumerate(t for t in tokens if t):
        own = np.concatenate([state[0], state[2]])
        energies = np.tanh(own @ w["asking"] + affine(w, "keys", states)) @ w["energy"]
        weights.append(softmax(energies[:, 0]))
        blend = np.tanh(affine(w, "blend", np.concatenate([own, weights[-1] @ states])))
        scores = logits(w, state, banned + banned_first * (place == 0))
        total += log_softmax(scores + w["table"] @ (blend @ w["blend_projection"]))[token]
        state = next_state(w, state, w["table"][token], z)
    return total, np.array(weights)
