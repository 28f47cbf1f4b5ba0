description: Answer a question from a folder of documents, and name the source.
instructions: Answer only from the documents. Search again if the passages shown don't settle it.
documents: [handbook/]
input:
  properties:
    question: {type: string, default: "How many holiday days carry over?"}
output:
  properties:
    answer: {type: string, description: The whole sentence from the documents that answers the question.}
    source: string
