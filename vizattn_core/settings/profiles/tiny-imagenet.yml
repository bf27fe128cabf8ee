# Tiny ImageNet from its photos, with the thesis's element-wise z.
version: 1
download: tiny-imagenet
backbone: resnet18.a1_in1k
image_size: 128
preprocessing: squash
attention: element
learning_rate: 0.03  # chosen by validation loss; the size chapter shows how
compare_rates: [0.0003, 0.01, 0.03, 0.1]
# The other appendices take far longer than these. Add a chapter with --only.
chapters: [
  scratch, semantic, difficulty, size, similarity, tsne, summary, vgg16,
  controls, generalisation, browser, playground, competition, capacity, people, gaze,
  caption_maps, boosted,
]
