description: Answer a question from a folder of documents, and name the source.
instructions: Answer only from the documents. Search again if the passages shown don't settle it.
documents: [handbook/]
input:
  properties:
    question: {type: string, default: "How many holiday days carry over?"}
output:
  properties: {answer: string, source: string}
