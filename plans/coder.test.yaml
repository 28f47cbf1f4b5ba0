- name: it loads the skill, and then one of its files
  input: {task: What do we check before we finish?}
  script:
    turns:
      - {calls: [{_tool: std.load, name: python-style}], output: null}
      - {calls: [{_tool: std.load, name: python-style/checklist.md}], output: †result.c2}
  expect: †output | contains(@, 'A test fails without the change')

- name: an edit waits for a person
  input: {task: Rename total to sum.}
  script:
    turns:
      - {calls: [{_tool: std.edit_file, path: cart.py, old: total, new: sum}], output: null}
  status: waiting
