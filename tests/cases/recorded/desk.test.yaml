- name: a kettle
  input: {question: "What does a kettle cost, and may it be returned?"}
  output: 14
