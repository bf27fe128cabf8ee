# A deeper network. The caps on images keep extraction to a quarter of an hour on one core.
version: 1
base: sample
backbone: resnet50.a1_in1k
train_images: 30
test_images: 25
