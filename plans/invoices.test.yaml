- name: a long invoice counts once, spellings are merged, and an unknown vendor is kept
  input: &input {folder: invoices, vendors: vendors.csv}
  stand_ins:
    - {_tool: std.list_files, _output: [a.pdf, b.docx, c.html]}
    - {_tool: std.read_document, _output: An invoice., path: a.pdf}
    - {_tool: std.read_document, _output: A long invoice., path: b.docx}
    - {_tool: std.read_document, _output: A stranger's invoice., path: c.html}
    - {_tool: std.chunk, text: An invoice., _output: [An invoice.]}
    - {_tool: std.chunk, text: A long invoice., _output: [Its first page., Its last page.]}
    - {_tool: std.chunk, text: A stranger's invoice., _output: [A stranger's invoice.]}
    - &vendors {_tool: std.read_file, _output: [{name: Quillmere Paper Ltd, account: "6100"}]}
    - &workbook {_tool: std.write_file, _output: invoices.xlsx}
  script: &script
    latent:
      - {_tool: settle, _output: Quillmere Paper}
      - text: Its first page.
        _output: {vendor: Quillmere Paper Ltd., number: Q-2, date: "2026-02-09", currency: GBP, total: 99}
      - text: Its last page.
        _output: {vendor: null, number: null, date: null, currency: null, total: 99}
      - text: A stranger's invoice.
        _output: {vendor: Ombrelune, number: "0077", date: "2026-02-20", currency: GBP, total: 65.5}
      - _output: {vendor: QUILLMERE PAPER LIMITED, number: Q-1, date: "2026-01-12", currency: GBP, total: 144}
  output:
    - {vendor: Ombrelune, account: null, currency: GBP, total: 65.5, invoices: 1, to_check: 1}
    - {vendor: Quillmere Paper, account: "6100", currency: GBP, total: 243, invoices: 2, to_check: 0}

- name: two copies of one invoice are marked
  input: *input
  stand_ins:
    - {_tool: std.list_files, _output: [a.pdf, a.docx]}
    - &invoice {_tool: std.read_document, _output: An invoice.}
    - *vendors
    - *workbook
  script: *script
  expect: †state.invoices[].problem == ["repeated number", "repeated number"]

- name: a file with nothing in it still has a row
  input: *input
  stand_ins:
    - {_tool: std.list_files, _output: [a.txt]}
    - {_tool: std.read_document, _output: ""}
    - *vendors
    - *workbook
  expect: †state.invoices[].problem == ["a field is missing"]

- name: a vendor that is listed twice doesn't double its invoice
  input: *input
  stand_ins:
    - {_tool: std.list_files, _output: [a.pdf]}
    - *invoice
    - {_tool: std.read_file, _output: [{name: Quillmere Paper Ltd, account: "6100"}, {name: Quillmere Paper, account: "6200"}]}
    - *workbook
  script: *script
  expect:
    - †output[].total == [144]
    - †state.invoices[0].problem == 'more than one account'

- name: firms that only look alike stay apart
  input: *input
  stand_ins: [{_tool: std.list_files, _output: [a.pdf]}, *invoice, *vendors, *workbook]
  script:
    latent:
      - {_tool: settle, _output: null}
      - _output: {vendor: Quillmere Paper Inc, number: "8", date: "2026-01-12", currency: USD, total: 10}
  output: [{vendor: Quillmere Paper Inc, account: null, currency: USD, total: 10, invoices: 1, to_check: 1}]

- name: an empty folder is a failure
  input: *input
  stand_ins: [{_tool: std.list_files, _output: []}, *vendors]
  status: failed
  error: invoices has no files
