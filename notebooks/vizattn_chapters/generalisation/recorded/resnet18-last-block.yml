# Attention on the input of ResNet-18's last block. Each step runs that block, so the design is cut.
version: 1
base: tiny-imagenet
reduced: true
layer: layer4.0
train_images: 30
test_images: 15
batch_size: 64
max_epochs: 20
learning_rate: 0.1  # the lowest validation loss of 0.01, 0.03 and 0.1, on two size sets
set_size: 5
sorted_sets: 10
thresholds: []
sizes: [2, 3, 4, 6, 8, 11, 16, 22]
anchors: 3
repeats: 1
