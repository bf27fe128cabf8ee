# Tiny ImageNet through ResNet-18, from the bank inside the package. Needs no photos.
version: 1
bank: ../../data/packaged/sample-bank.safetensors
backbone: resnet18.a1_in1k
image_size: 128
preprocessing: squash
train_images: 60
attention: channel
learning_rate: 0.03  # chosen by validation loss; the size chapter shows how
compare_rates: [0.0003, 0.01, 0.03, 0.1]
chapters: [
  scratch, semantic, difficulty, size, similarity, tsne, summary, vgg16,
  controls, slopes, intensity, joint, hierarchy, factors, generalisation,
  browser, playground, competition, capacity, depth, people, gaze,
  caption_maps, boosted, own_study,
]
