"""GPT-2, Llama and BERT models, whose weights keras-nlp loads."""
