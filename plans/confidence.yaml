description: Answer a question, but only with an answer that the model is sure of.
imports: [confidence.py]
instructions: Answer in one sentence.
input:
  properties:
    question: {type: string, default: "Why is the sky blue?"}
context:
  - {type: confidence, scale: 10, least: 6}
output: string
