title: "The DeepCoNN paper's Table 4: what each part of the model adds"
data: [Musical_Instruments]
models: [deepconn, deepconn-dp]
grid:
  towers:
    Full: {word_vectors: glove.6B.50d}
    User: {word_vectors: glove.6B.50d, user_tower: id}
    Item: {word_vectors: glove.6B.50d, item_tower: id}
    TFIDF: {user_tower: tfidf, item_tower: tfidf}
    Random: {word_vectors: none}
settings:
  local_steps: 1
  freeze_words: true
search: {}
grow_batches: false
