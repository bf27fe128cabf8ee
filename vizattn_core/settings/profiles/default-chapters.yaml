# What a profile runs if it lists no chapters and has no base: part one.
[semantic, difficulty, size, similarity, tsne, summary, browser, playground]
