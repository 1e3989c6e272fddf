"""The networks: ordinary Keras models, built when they are constructed."""
