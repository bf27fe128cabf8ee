# The thesis's own scale and constants. Give ILSVRC 2012 with --data.
version: 1
backbone: vgg16.tv_in1k
outputs: all
attention: element
learning_rate: 0.0003
precision: auto
set_size: 50
thresholds: [0.35, 0.40, 0.45, 0.50, 0.55]
accuracy_edges: [0.20, 0.25, 0.30, 0.35, 0.40]
sizes: [2, 4, 8, 16, 32, 64, 96, 128, 192, 256]
windows: [50, 366, 682, 999]
# The other appendices train several times as many networks. Add a chapter with --only.
# VGG16's head does not average, so competition and capacity cannot run.
# For depth, name its layers as depths.
chapters: [
  scratch, semantic, difficulty, size, similarity, tsne, summary,
  controls, generalisation, browser, playground, people, gaze,
  caption_maps, boosted,
]
