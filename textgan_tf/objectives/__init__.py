"""One Keras model with a custom `train_step` for each kind of stage."""
