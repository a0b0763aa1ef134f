"""Puts a scope over tf.functions, which must go on being all that they were."""

import tensorflow as tf
import xlact


class Model(tf.Module):
    def __init__(self):
        self.scale = tf.Variable(2.0)

    @xlact.annotate("outer")
    @xlact.annotate("method")
    @tf.function(jit_compile=True, input_signature=[tf.TensorSpec((None,))])
    def scale_specialized_for_cpu(self, x):
        return x * self.scale


@xlact.annotate("function")
@tf.function(jit_compile=True)
def double(x):
    return x + x


x = tf.ones(1)
model = Model()
model.double = double
nested = tf.function(lambda x: double(x) + 1)
print(*(float(f(x)[0]) for f in (model.scale_specialized_for_cpu, double, nested)))
print(double.get_concrete_function(x).structured_outputs.shape)
tf.saved_model.save(model, "saved")
loaded = tf.saved_model.load("saved")
print(float(loaded.double(x)[0]), float(loaded.scale_specialized_for_cpu(x)[0]))
