# A 3x3 convolution from the middle of a ResNet.
op_name: catlass_conv2d
soc: Ascend910B3
kind: conv2d
a: {dtype: fp16, layout: nc1hwc0}
b: {dtype: fp16, layout: fractal_z}
out: {dtype: fp16}
conv: {filter: [3, 3], stride: [1, 1], pad: [1, 1]}
shape: {batch: 16, cin: 128, cout: 128, h: 28, w: 28}
