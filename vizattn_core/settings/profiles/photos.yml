# Your own photos, a folder a category. Give them with --data.
version: 1
backbone: resnet18.a1_in1k
attention: channel
learning_rate: 0.03
compare_rates: [0.0003, 0.003, 0.01, 0.03, 0.1]
# On a CPU, depth can take hours. Add it with --only depth.
chapters: [
  scratch, semantic, difficulty, size, similarity, tsne, summary, vgg16,
  controls, slopes, intensity, joint, hierarchy, factors, generalisation,
  browser, playground, competition, capacity, people, gaze,
  caption_maps, boosted, own_study,
]
