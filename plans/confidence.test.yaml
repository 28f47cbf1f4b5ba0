- name: an unsure answer is sent back
  input: {question: "How many fish are in the sea?"}
  script:
    turns:
      - {confidence: 2, output: Exactly three trillion.}
      - {confidence: 9, output: Nobody has counted them.}
  output: Nobody has counted them.
  expect: †solutions[-1].confidence == 9
