# What can be named in place of a file. A download must pass its archive's checksum, and have its `lines`.
data:
  Amazon_Instant_Video:
    url: https://snap.stanford.edu/data/amazon/productGraph/categoryFiles/reviews_Amazon_Instant_Video_5.json.gz
    lines: 37126
  Musical_Instruments:
    url: https://snap.stanford.edu/data/amazon/productGraph/categoryFiles/reviews_Musical_Instruments_5.json.gz
    lines: 10261
  Beauty:
    url: https://snap.stanford.edu/data/amazon/productGraph/categoryFiles/reviews_Beauty_5.json.gz
    lines: 198502
  Cell_Phones_and_Accessories:
    url: https://snap.stanford.edu/data/amazon/productGraph/categoryFiles/reviews_Cell_Phones_and_Accessories_5.json.gz
    lines: 194439
  Grocery_and_Gourmet_Food:
    url: https://snap.stanford.edu/data/amazon/productGraph/categoryFiles/reviews_Grocery_and_Gourmet_Food_5.json.gz
    lines: 151254
  Health_and_Personal_Care:
    url: https://snap.stanford.edu/data/amazon/productGraph/categoryFiles/reviews_Health_and_Personal_Care_5.json.gz
    lines: 346355
  Office_Products:
    url: https://snap.stanford.edu/data/amazon/productGraph/categoryFiles/reviews_Office_Products_5.json.gz
    lines: 53258
  Baby:
    url: https://snap.stanford.edu/data/amazon/productGraph/categoryFiles/reviews_Baby_5.json.gz
    lines: 160792
  Digital_Music:
    url: https://snap.stanford.edu/data/amazon/productGraph/categoryFiles/reviews_Digital_Music_5.json.gz
    lines: 64706
  Pet_Supplies:
    url: https://snap.stanford.edu/data/amazon/productGraph/categoryFiles/reviews_Pet_Supplies_5.json.gz
    lines: 157836
word_vectors:
  glove.6B.50d:
    url: https://huggingface.co/stanfordnlp/glove/resolve/main/glove.6B.zip
    member: glove.6B.50d.txt
  glove.6B.100d:
    url: https://huggingface.co/stanfordnlp/glove/resolve/main/glove.6B.zip
    member: glove.6B.100d.txt
  glove.6B.200d:
    url: https://huggingface.co/stanfordnlp/glove/resolve/main/glove.6B.zip
    member: glove.6B.200d.txt
  glove.6B.300d:
    url: https://huggingface.co/stanfordnlp/glove/resolve/main/glove.6B.zip
    member: glove.6B.300d.txt
