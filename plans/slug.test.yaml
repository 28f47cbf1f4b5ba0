- name: code runs it, and no model is asked
  output: /blog/ten-tips-for-creme-brulee
  expect:
    - †calls[0].via == 'activity'
    - †usage.requests == 0

- name: a title with no letters has no address
  input: {title: "?!"}
  error: BadResult
