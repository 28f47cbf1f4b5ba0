description: Read a folder of invoices, and total them by vendor in a workbook.
input:
  properties:
    folder: {type: string, default: plans/invoices}
    vendors: {type: string, default: plans/vendors.csv}
window: {tokens: 1000}  # Small, to suit a small model. With a larger one, raise this and the chunks' `tokens`.

tools:
  extract:
    description: This is an invoice, or a part of one. Copy out each field, or give null if this text doesn't state it.
    properties: {text: string}
    _output:
      properties:
        vendor: {type: [string, "null"], description: The firm that sent the invoice.}
        number: {type: [string, "null"], description: The invoice number.}
        date: {type: [string, "null"], format: date, description: The date as YYYY-MM-DD.}
        currency: {type: [string, "null"], pattern: "^[A-Z]{3}$", description: The currency's three-letter code.}
        total: {type: [number, "null"], description: The total due. A subtotal doesn't count.}
    examples:
      - text: "Veldmoor Glass BV\nInvoice V-58, 24 May 2025\nPanes: 50.00\nVAT: 10.50\nTotal due: €60.50"
        _output: {vendor: Veldmoor Glass BV, number: V-58, date: "2025-05-24", currency: EUR, total: 60.5}
      - text: "Hinges: 12.00\nPutty: 8.00\nSubtotal for page 2: 20.00"
        _output: {vendor: null, number: null, date: null, currency: null, total: null}
    _batch: 1  # So that one invoice can't sway the reading of another.

  settle:
    description: If these are all spellings of one firm, give its full name. If they are different firms, give null.
    properties: {spellings: "string[]"}
    _output: {type: [string, "null"]}

  # One file gives one row, however many chunks it has. A sender comes first on an invoice, and a total last.
  read_invoice:
    _delegate:
      input: {properties: {file: string}}
      plan:
        - {_tool: std.read_document, path: †input.file, _outputPath: †state.text}
        - {_tool: std.chunk, text: †state.text, tokens: 500, _outputPath: †state.chunks}
        - {_tool: extract, _each: †state.chunks, text: †item, _outputPath: †state.parts}
      return:
        file: †input.file
        vendor: †state.parts[].vendor | [0] || null
        number: †state.parts[].number | [0] || null
        date: †state.parts[].date | [0] || null
        currency: †state.parts[].currency | [0] || null
        total: †state.parts[].total | [-1] || null
        totals_found: †state.parts[].total | length(unique(@))

plan:
  - {_tool: std.list_files, glob: †input.folder + '/**/*', _outputPath: †state.files}
  - {_tool: std.fail, message: †input.folder + ' has no files', _when: not †state.files}
  - {_tool: read_invoice, _each: †state.files, file: †item, _outputPath: †state.found}
  - {_tool: std.read_file, path: †input.vendors, parse: true, _outputPath: †state.vendors}

  # The model is asked only about names that look alike, one small group at a time.
  - _tool: std.group_similar
    texts: †state.vendors[].name + †state.found[].vendor
    _outputPath: †state.groups
  - {_tool: std.set, value: "†state.groups[?length(@) > 1]", _outputPath: †state.alike.spellings}
  - {_tool: settle, _each: †state.alike.spellings, spellings: †item, _outputPath: †state.alike.names}

  # The joins are left joins, each to at most one row, so no invoice is lost or doubled.
  - _tool: std.sql
    query: |
      with aliases as (select value as spelling, firm from firms, json_each(spellings)),
      accounts as (
        select coalesce(firm, name) as firm, min(account) as account, count(*) as entries
        from vendors left join aliases on spelling = name group by 1
      ),
      named as (
        select found.*, coalesce(firm, vendor) as firm from found left join aliases on spelling = vendor
      )
      select file, firm as vendor, vendor as written_as, account, number, date, currency, total,
        case
          when vendor || number || date || currency || total is null then 'a field is missing'
          when totals_found > 1 then 'more than one total'
          when count(*) over (partition by firm, number) > 1 then 'repeated number'
          when entries is null then 'unknown vendor'
          when entries > 1 then 'more than one account'
        end as problem
      from named left join accounts using (firm)
      order by file
    found: †state.found
    vendors: †state.vendors
    firms: "†state.alike | zip(spellings, names)[*].{spellings: [0], firm: [1]}"
    _outputPath: †state.invoices
  - _tool: std.sql
    query: |
      select vendor, account, currency, sum(total) as total, count(*) as invoices, count(problem) as to_check
      from invoices group by vendor, account, currency order by vendor, currency
    invoices: †state.invoices
    _outputPath: †state.totals

  - {_tool: std.write_file, path: invoices.xlsx, content: {Totals: †state.totals, Invoices: †state.invoices}}
return: †state.totals
