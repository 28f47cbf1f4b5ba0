description: Have a text reviewed from several angles at once, and merge the reviews.
input:
  properties:
    text: {type: string, default: "Our app is the fastest ever made, and it never loses you're data."}
    angles: {type: array, items: string, default: [grammar, unsupported claims]}
tools:
  review: {_delegate: review.yaml}  # Each review has a context of its own, so none sways another.
  merge:
    description: Merge the reviews into one short note to the author.
    properties: {reviews: array}
plan:
  - {_tool: review, _each: †input.angles, text: †input.text, angle: †item, _outputPath: †state.reviews}
  - {_tool: merge, reviews: †state.reviews, _outputPath: †state.note}
return:
  note: †state.note
  lowest_score: †state.reviews | min([].score)
