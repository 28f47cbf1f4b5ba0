- name: a small refund needs nobody
  input: {order: A-1001}
  output: Refunded 39.50 for A-1001

- name: a large refund waits
  status: waiting

- name: a person may lower the amount
  people:
    - {_tool: refund, _approve: {amount: 200}}
  output: Refunded 200.00 for A-1002

- name: a person may refuse
  people:
    - {_tool: refund, _reject: The machine was used for a year.}
  output: The machine was used for a year.
