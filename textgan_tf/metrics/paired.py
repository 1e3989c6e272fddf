"""BLEU of answers against their own references, as translation reports it."""

from collections.abc import Iterable

from textgan_tf.data.tokenizers.scoring import ScoreTokenizer


def paired_bleu(
    answers: list[str], references: Iterable[str], tokenizer: ScoreTokenizer
) -> tuple[float, str]:
    """sacreBLEU, from 0 to 100, and its signature."""
    from sacrebleu.metrics import BLEU

    tokens = "char" if tokenizer.kind == "char" else "13a"
    bleu = BLEU(lowercase=not tokenizer.keep_case, tokenize=tokens, force=True)
    return bleu.corpus_score(answers, [list(references)]).score, str(bleu.get_signature())
