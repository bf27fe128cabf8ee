format: jb-book
root: book/index
parts:
  - caption: The short path
    chapters:
      - file: book/method
      - file: notebooks/summary
      - file: notebooks/controls
      - file: notebooks/competition
      - file: notebooks/capacity
      - file: notebooks/gaze
  - caption: "More of part one: the thesis"
    chapters:
      - file: book/background
      - file: notebooks/scratch
      - file: notebooks/semantic
      - file: notebooks/difficulty
      - file: notebooks/size
      - file: notebooks/similarity
      - file: notebooks/tsne
      - file: notebooks/vgg16
      - file: notebooks/browser
      - file: notebooks/playground
  - caption: "More of part two: testing the gain"
    chapters:
      - file: notebooks/slopes
      - file: notebooks/intensity
      - file: notebooks/joint
      - file: notebooks/hierarchy
      - file: notebooks/factors
      - file: notebooks/generalisation
  - caption: "More of part three: competing objects and people"
    chapters:
      - file: notebooks/people
      - file: notebooks/depth
  - caption: "Part four: attention drawn by the image"
    chapters:
      - file: notebooks/caption_maps
      - file: notebooks/boosted
  - caption: Your next study
    chapters:
      - file: notebooks/own_study
      - file: book/paper
  - caption: Manual
    chapters:
      - file: book/commands
      - file: book/settings
      - file: book/inputs
      - file: book/results
      - file: book/api
      - file: book/glossary
      - file: book/references
