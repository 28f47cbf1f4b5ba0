description: Answer a question from a folder of documents, and name the source.
# It needs a stronger model than the default, which finds the passage but takes the wrong number from it.
instructions: Answer only from the documents. Search again if the passages shown don't settle it.
documents: [handbook/]
input:
  properties:
    question: {type: string, default: "How many holiday days carry over?"}
output:
  properties: {answer: string, source: string}
