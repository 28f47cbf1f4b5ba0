- name: the model can search for more
  input: {question: "What may I pay for a room?"}
  script:
    turns:
      - {calls: [{_tool: std.search, query: hotel}], output: null}
      - output: {answer: Up to 140 a night., source: "†result.c1[0].source"}
  output: {answer: Up to 140 a night., source: handbook/expenses.md}
