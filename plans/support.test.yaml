- name: one turn chains two Tools
  script:
    turns:
      - calls:
          - {_tool: lookup_order, id: A-1001, _outputPath: †state.order}
          - {_tool: track_parcel, parcel: †state.order.parcel, _outputPath: †state.where}
        output: null
      - output: Your kettle is out for delivery.
  output: Your kettle is out for delivery.
  expect: †state.where == 'out for delivery'

- name: goes on when the order system is down
  stand_ins:
    - {_tool: lookup_order, _error: {type: ConnectionError, message: no route to the database}}
  script:
    turns:
      - {calls: [{_tool: lookup_order, id: A-1001}], output: null}
      - output: I can't look that up just now.
  expect:
    - †calls[0].error.type == 'ConnectionError'
    - †output | contains(@, 'just now')
