# The thesis's kind of z: a weight for each channel at each position.
version: 1
base: tiny-imagenet
train_images: 150
