- name: the weighted vote is recorded beside the decision
  script:
    turns:
      - advisors:
          - {id: risk, opinion: Nobody is in on Saturday., calls: '{"adopt": 10, "defer": 90}'}
          - {id: customer, opinion: Friday evening is quiet., calls: '{"adopt": 70, "defer": 30}'}
        calls:
          - {_tool: defer, _output: [Find someone to be on call.], _outputPath: †state.next}
        output: null
      - advisors:
          - {id: editor, opinion: The reason is clear., calls: "{}"}
        output: {decision: defer, reason: Nobody could mend it at the weekend., next: †state.next}
  output:
    decision: defer
    reason: Nobody could mend it at the weekend.
    next: [Find someone to be on call.]
  expect: †votes[0].defer == 70 && †votes[0].adopt == 30
