"""What every network shares: a config, a precision, and initial weights that follow a seed."""

import inspect
import math
import zlib
from typing import Any, Self

import keras
import numpy as np
from keras import ops

from textgan_tf import backend
from textgan_tf.backend import Tensor
from textgan_tf.config.options import checked


class SerializableModel(keras.Model):
    """A model whose config is the arguments of its constructor. Subclasses register themselves."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        keras.saving.register_keras_serializable("textgan_tf")(cls)

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        model = super().__new__(cls, *args, **kwargs)
        names = list(inspect.signature(cls.__init__).parameters)[1:]
        arguments = dict(zip(names, args, strict=False)) | kwargs
        # In a closure, or Keras would track the networks among them a second time.
        vars(model)["_arguments"] = lambda: arguments
        return model

    def get_config(self) -> dict[str, Any]:
        serialize = keras.saving.serialize_keras_object
        config = {name: serialize(value) for name, value in self._arguments().items()}
        return config | {"trainable": self.trainable}

    def build_from_config(self, config: dict[str, Any]) -> None:
        """The constructor has built it."""

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Self:
        deserialize = keras.saving.deserialize_keras_object
        arguments = {name: deserialize(value, custom_objects) for name, value in config.items()}
        is_trainable = arguments.pop("trainable", True)
        model = cls(**arguments)
        if not is_trainable:
            model.trainable = False
        return model


class Network(SerializableModel):
    """A Keras model with float32 weights, which is built when it is constructed.

    Args:
        name: With `seed`, it alone decides the initial weights: they are the same on every
            backend, whichever other networks there are.
        precision: Of the large matrix products: "float32", "bfloat16", or "auto", which takes
            bfloat16 where the hardware has it.
        seed: See `name`.
    """

    def __init__(self, name: str, precision: str = "auto", seed: int = 0) -> None:
        super().__init__(name=name, dtype="float32")
        self.precision = checked("precision", precision, str, ("auto", "float32", "bfloat16"))
        if precision == "auto":
            self.precision = "bfloat16" if backend.gains_from_bfloat16() else "float32"
        self.seed = seed
        self._rng = np.random.default_rng([seed, zlib.crc32(name.encode())])
        self.built = True

    def initialized(self, layer: Any, input_shape: Any, fan_in: int = 0) -> Any:
        """Build `layer`, and draw its matrices from N(0, 1 / fan_in) by this network's seed."""
        layer.build(input_shape)
        for weight in layer.trainable_weights:
            if len(weight.shape) > 1:
                values = self._rng.standard_normal(weight.shape, np.float32)
                weight.assign(values / np.sqrt(fan_in or math.prod(weight.shape[:-1])))
        return layer

    def dense(self, name: str, inputs: int, units: int, **options: Any) -> keras.layers.Dense:
        """A `Dense` layer, initialized."""
        options = {"dtype": "float32", "kernel_initializer": "zeros"} | options
        return self.initialized(keras.layers.Dense(units, name=name, **options), (None, inputs))

    def word_table(self, name: str, rows: int, size: int, fan_in: int) -> keras.layers.Embedding:
        """An `Embedding` layer, initialized."""
        layer = keras.layers.Embedding(rows, size, "zeros", name=name, dtype="float32")
        return self.initialized(layer, (None, None), fan_in)

    def weight(self, name: str, value: np.ndarray, trainable: bool = True) -> keras.Variable:
        """A weight of this network's own, which starts at `value`."""

        def initializer(shape: Any, dtype: Any = None) -> Tensor:
            return ops.convert_to_tensor(value.astype(np.float32))

        return self.add_weight(value.shape, initializer, name=name, trainable=trainable)

    @property
    def mixed_policy(self) -> str:
        """The `dtype` of a layer that should compute in this network's precision."""
        return "mixed_bfloat16" if self.precision == "bfloat16" else "float32"

    def cast(self, tensor: Tensor) -> Tensor:
        """To this network's precision."""
        return ops.cast(tensor, self.precision)

    def affine(self, dense: keras.layers.Dense, inputs: Tensor) -> Tensor:
        """`dense(inputs)` with only the product in low precision; Keras would round the sum too."""
        product = ops.matmul(self.cast(inputs), self.cast(dense.kernel))
        return ops.cast(product, "float32") + dense.bias

    def frozen_copy(self, name: str) -> Self:
        """A copy with the same weights, which is not trained."""
        copy = self.from_config(self.get_config() | {"name": name, "trainable": False})
        copy.set_weights(self.get_weights())
        return copy
