-- A store of format 3, as the last code with that format wrote it while running the plan in project/.
-- Only the project's folder has been replaced, by /PROJECT. Never write this file anew with later code.
PRAGMA application_id = 1095193172;
PRAGMA user_version = 3;
BEGIN;
CREATE TABLE runs (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    status TEXT NOT NULL,
    created REAL NOT NULL,
    updated REAL NOT NULL,
    origin TEXT,
    meta TEXT
);
CREATE TABLE events (
    sequence INTEGER PRIMARY KEY,
    run INTEGER NOT NULL,
    part INTEGER NOT NULL,
    kind TEXT NOT NULL,
    key TEXT NOT NULL,
    data TEXT NOT NULL,
    checksum INTEGER NOT NULL
);
CREATE INDEX events_by_part ON events (run, part);
CREATE TABLE blobs (hash TEXT PRIMARY KEY, data TEXT NOT NULL, checksum INTEGER NOT NULL);
CREATE TABLE blob_uses (hash TEXT NOT NULL, run INTEGER NOT NULL, PRIMARY KEY (hash, run)) WITHOUT ROWID;
CREATE TABLE memories (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    space TEXT NOT NULL,
    id TEXT NOT NULL,
    by_model INTEGER NOT NULL,
    run TEXT,
    subject TEXT,
    version TEXT,
    record TEXT NOT NULL,
    checksum INTEGER NOT NULL,
    UNIQUE (space, id)
);
CREATE INDEX memories_by_writer ON memories (space, by_model, number, run);
CREATE INDEX memories_by_run ON memories (run) WHERE run IS NOT NULL;
CREATE INDEX memories_by_subject ON memories (space, subject, version) WHERE subject IS NOT NULL;
CREATE VIRTUAL TABLE memory_words USING fts5(words, content = '', columnsize = 0, tokenize = "porter unicode61 remove_diacritics 2 categories 'L* N* M*'");
CREATE TABLE memories_forgotten (space TEXT, id TEXT, PRIMARY KEY (space, id)) WITHOUT ROWID;
CREATE TABLE authority_shown (
    run TEXT, space TEXT, id TEXT, fingerprint TEXT, PRIMARY KEY (run, space, id)
) WITHOUT ROWID;
CREATE TABLE event_totals (
    run INTEGER, part INTEGER, total INTEGER NOT NULL, PRIMARY KEY (run, part)
) WITHOUT ROWID;
CREATE TABLE authority_totals (
    space TEXT, subject TEXT, version TEXT, total INTEGER NOT NULL, PRIMARY KEY (space, subject, version)
) WITHOUT ROWID;
CREATE TABLE act_data (
    act TEXT, key TEXT, value TEXT NOT NULL, checksum INTEGER NOT NULL, PRIMARY KEY (act, key)
);
CREATE TABLE cache (
    key TEXT PRIMARY KEY,
    used REAL NOT NULL,
    size INTEGER NOT NULL,
    made REAL NOT NULL,
    run TEXT NOT NULL,
    tool TEXT NOT NULL,
    checksum INTEGER NOT NULL,
    value TEXT NOT NULL
);
CREATE INDEX cache_by_use ON cache (used, size);
CREATE INDEX cache_by_run ON cache (run)
;
INSERT INTO runs VALUES (1, '261225-cf318a8b66', 'desk', 'done', 1.79822974549281573296e+09, 1.79822974554816341404e+09, NULL, NULL);
INSERT INTO runs VALUES (2, '261225-f083d2739c', 'desk', 'waiting', 1.7982297463432331085e+09, 1.79822974638660645482e+09, NULL, NULL);
INSERT INTO events VALUES (1, 1, 0, 'started', '', '{"v":{"id":"261225-cf318a8b66","time":1798229745.4887345,"folder":"/PROJECT","store":"/PROJECT/.agentrun/runs.db","path":"/PROJECT/desk.yaml","data":{"input":{"item":"lamp"}},"digests_items":true,"fingerprints":{"instructions":"71857576257465c7","model":"1da2e2acedb9c2a2","till.py":"24a19b625f8b1a80"}}}', 3000700587);
INSERT INTO events VALUES (2, 1, 0, 'call', 'c1', '{"v":{"tool":"sort","via":"latent","params":{"item":"lamp"},"started":0.0}}', 3967464158);
INSERT INTO events VALUES (3, 1, 0, 'request', '', '{"v":{"purpose":"latent","model":"script:/PROJECT/replies.yaml","config":{"name":"script:/PROJECT/replies.yaml"},"messages":"0c271d91e41020eb6f4d3b1e3e79610b","schema":{"type":"object","properties":{"answer":{"enum":["small","large"]}},"required":["answer"],"additionalProperties":false},"reply":"{\"output\": {\"c1\": \"small\"}}","turn":0,"loop":"","calls":["c1"],"error":null,"decisions":null,"authors":"5ff7e7809bf239f7760575aab3866e8f","edits":[{"handler":"latent","did":["added the property output"]}]}}', 205806520);
INSERT INTO events VALUES (4, 1, 0, 'usage', '', '{"v":{"requests":1,"input_tokens":44,"output_tokens":7}}', 3182703364);
INSERT INTO events VALUES (5, 1, 0, 'outcome', '2ec82cb5d099e5894f1a6190', '{"v":{"value":"small","started":1798229745.5192971,"ended":1798229745.52188,"of":"c1 sort"}}', 4029376197);
INSERT INTO events VALUES (6, 1, 0, 'call', 'c1', '{"v":{"status":"done","result":"small","started":1798229745.5192971,"seconds":0.002583}}', 2820402950);
INSERT INTO events VALUES (7, 1, 0, 'progress', 'efadacb276900d2a01cb40ad', '{"v":{"references":true,"operators":true,"unseen":[],"memo":{"sent":{"sort":[[0,"full"]],"ship":[[0,"full"]],"memory #3":[[0,"full"]]}}}}', 4138608729);
INSERT INTO events VALUES (8, 1, 0, 'script', 'efadacb276900d2a01cb40ad', '{"v":{"text":"{\"calls\": [{\"_tool\": \"ship\", \"item\": \"lamp\"}], \"output\": null}","model":"script:/PROJECT/replies.yaml"}}', 1956071968);
INSERT INTO events VALUES (9, 1, 0, 'progress', 'efadacb276900d2a01cb40ad', '{"v":{"call":{"_tool":"ship","item":"lamp"},"problem":null,"inline":false}}', 2478691705);
INSERT INTO events VALUES (10, 1, 0, 'request', '', '{"b":"2fbeb68d25afc84586c3dbba29d077eb"}', 3391304350);
INSERT INTO events VALUES (11, 1, 0, 'usage', '', '{"v":{"requests":1,"input_tokens":495,"output_tokens":16}}', 2359507009);
INSERT INTO events VALUES (12, 1, 0, 'outcome', 'efadacb276900d2a01cb40ad', '{"v":{"value":{"text":"{\"calls\": [{\"_tool\": \"ship\", \"item\": \"lamp\"}], \"output\": null}","solution":{"calls":[{"_tool":"ship","item":"lamp"}],"output":null},"problem":null,"set_aside":null,"is_final":false,"messages":[],"counted":[495,495],"remedy":null},"started":1798229745.5227056,"ended":1798229745.5369763,"of":"1"}}', 4103697161);
INSERT INTO events VALUES (13, 1, 0, 'answer', '04f40714400d77887d2b1850?', '{"v":{"started":1798229745.5376263,"ended":1798229745.5376403,"of":"c2 ship approve"}}', 2808058636);
INSERT INTO events VALUES (14, 1, 0, 'call', 'c2', '{"v":{"tool":"ship","via":"activity","params":{"item":"lamp"},"turn":1,"started":0.0}}', 3008557553);
INSERT INTO events VALUES (15, 1, 0, 'outcome', '04f40714400d77887d2b1850', '{"v":{"value":"shipped lamp","started":1798229745.5393999,"ended":1798229745.5404642,"of":"c2 ship"}}', 3160063864);
INSERT INTO events VALUES (16, 1, 0, 'call', 'c2', '{"v":{"status":"done","result":"shipped lamp","started":1798229745.5393999,"seconds":0.001064}}', 4233941582);
INSERT INTO events VALUES (17, 1, 0, 'progress', '4ea1c069a2756275bbb0f89e', '{"v":{"references":true,"operators":true,"unseen":[]}}', 2092638469);
INSERT INTO events VALUES (18, 1, 0, 'script', '4ea1c069a2756275bbb0f89e', '{"v":{"text":"{\"output\": \"Sold.\"}","model":"script:/PROJECT/replies.yaml"}}', 1884378038);
INSERT INTO events VALUES (19, 1, 0, 'request', '', '{"o":{"purpose":{"v":"turn"},"model":{"v":"script:/PROJECT/replies.yaml"},"config":{"v":{"name":"script:/PROJECT/replies.yaml"}},"messages":{"v":"8c9f8efe3e417c2fe3b8f64f24228f8b"},"schema":{"b":"8566e045bff7d43ae768e313252e4a9b"},"reply":{"v":"{\"output\": \"Sold.\"}"},"turn":{"v":2},"loop":{"v":""},"calls":{"v":[]},"error":{"v":null},"decisions":{"v":"204ea3a553cf9dddba49ed71045f93e8"},"authors":{"v":"93f61c1216c946b2bfbc3107f2316bcf"},"edits":{"b":"2cbef31ce12c1dbbc9df1625db3aabb2"}}}', 103796190);
INSERT INTO events VALUES (20, 1, 0, 'usage', '', '{"v":{"requests":1,"input_tokens":560,"output_tokens":5}}', 2707458470);
INSERT INTO events VALUES (21, 1, 0, 'outcome', '4ea1c069a2756275bbb0f89e', '{"v":{"value":{"text":"{\"output\": \"Sold.\"}","solution":{"output":"Sold."},"problem":null,"set_aside":null,"is_final":true,"messages":[],"counted":[560,560],"remedy":null},"started":1798229745.540997,"ended":1798229745.5471168,"of":"2"}}', 1710251364);
INSERT INTO events VALUES (22, 1, 0, 'conversation', '', '{"b":"89becd9c56df80ce88c3410ba1585976"}', 1987776510);
INSERT INTO events VALUES (23, 1, 0, 'ended', '', '{"v":{"id":"261225-cf318a8b66","status":"done","output":"Sold.","state":{"size":"small"},"calls":["c1","c2"],"errors":[],"solutions":[{"calls":[{"_tool":"ship","item":"lamp"}],"output":null},{"output":"Sold."}],"votes":[{},{}],"meta":null,"usage":{"requests":3,"input_tokens":1099,"output_tokens":28,"thinking_tokens":0,"cache_read_tokens":0,"cache_write_tokens":0,"cost":0.0},"waiting":{}}}', 1586131386);
INSERT INTO events VALUES (24, 2, 0, 'started', '', '{"v":{"id":"261225-f083d2739c","time":1798229746.3390768,"folder":"/PROJECT","store":"/PROJECT/.agentrun/runs.db","path":"/PROJECT/desk.yaml","data":{"input":{"item":"desk"}},"digests_items":true,"fingerprints":{"instructions":"71857576257465c7","model":"1da2e2acedb9c2a2","till.py":"24a19b625f8b1a80"}}}', 1378776859);
INSERT INTO events VALUES (25, 2, 0, 'call', 'c1', '{"v":{"tool":"sort","via":"latent","params":{"item":"desk"},"started":0.0}}', 122408961);
INSERT INTO events VALUES (26, 2, 0, 'request', '', '{"v":{"purpose":"latent","model":"script:/PROJECT/replies.yaml","config":{"name":"script:/PROJECT/replies.yaml"},"messages":"4adcee1735ae68460992a53ea1465f5e","schema":{"type":"object","properties":{"answer":{"enum":["small","large"]}},"required":["answer"],"additionalProperties":false},"reply":"{\"output\": {\"c1\": \"small\"}}","turn":0,"loop":"","calls":["c1"],"error":null,"decisions":null,"authors":"5ff7e7809bf239f7760575aab3866e8f","edits":[{"handler":"latent","did":["added the property output"]}]}}', 1851178050);
INSERT INTO events VALUES (27, 2, 0, 'usage', '', '{"v":{"requests":1,"input_tokens":44,"output_tokens":7}}', 3182703364);
INSERT INTO events VALUES (28, 2, 0, 'outcome', '9735411c3b5e1f005681b937', '{"v":{"value":"small","started":1798229746.3686152,"ended":1798229746.3708985,"of":"c1 sort"}}', 3079720387);
INSERT INTO events VALUES (29, 2, 0, 'call', 'c1', '{"v":{"status":"done","result":"small","started":1798229746.3686152,"seconds":0.002283}}', 2477846717);
INSERT INTO events VALUES (30, 2, 0, 'progress', 'efadacb276900d2a01cb40ad', '{"v":{"references":true,"operators":true,"unseen":[],"memo":{"sent":{"sort":[[0,"full"]],"ship":[[0,"full"]],"memory #3":[[0,"full"]]}}}}', 4138608729);
INSERT INTO events VALUES (31, 2, 0, 'script', 'efadacb276900d2a01cb40ad', '{"v":{"text":"{\"calls\": [{\"_tool\": \"ship\", \"item\": \"lamp\"}], \"output\": null}","model":"script:/PROJECT/replies.yaml"}}', 1956071968);
INSERT INTO events VALUES (32, 2, 0, 'progress', 'efadacb276900d2a01cb40ad', '{"v":{"call":{"_tool":"ship","item":"lamp"},"problem":null,"inline":false}}', 2478691705);
INSERT INTO events VALUES (33, 2, 0, 'request', '', '{"b":"96252270bb473fb4d2c38086b9c0838f"}', 126654661);
INSERT INTO events VALUES (34, 2, 0, 'usage', '', '{"v":{"requests":1,"input_tokens":495,"output_tokens":16}}', 2359507009);
INSERT INTO events VALUES (35, 2, 0, 'outcome', 'efadacb276900d2a01cb40ad', '{"v":{"value":{"text":"{\"calls\": [{\"_tool\": \"ship\", \"item\": \"lamp\"}], \"output\": null}","solution":{"calls":[{"_tool":"ship","item":"lamp"}],"output":null},"problem":null,"set_aside":null,"is_final":false,"messages":[],"counted":[495,495],"remedy":null},"started":1798229746.3717074,"ended":1798229746.3853054,"of":"1"}}', 2513790918);
INSERT INTO events VALUES (36, 2, 0, 'conversation', '', '{"v":[{"type":"text","text":"An earlier input: {\"item\": \"desk\"}","_turn":-1},{"type":"plan","plan":[{"_tool":"sort","item":"†input.item","_outputPath":"†state.size"}],"_progress":[{"id":"c1","tool":"sort","status":"done"}],"_brief":false,"_turn":-1},{"type":"plan","plan":[{"_tool":"ship","item":"lamp"}],"_progress":[{"id":"c2","tool":"ship","status":"waiting"}],"_brief":false,"_turn":-1}]}', 2243250289);
INSERT INTO events VALUES (37, 2, 0, 'ended', '', '{"b":"2aaafd2fa8f918e6b8623df4157e5604"}', 2003660414);
INSERT INTO events VALUES (38, 2, 0, 'call', 'c2', '{"v":{"tool":"ship","via":"activity","status":"waiting","params":{"item":"lamp"},"turn":1}}', 2857138404);
INSERT INTO blobs VALUES ('0c271d91e41020eb6f4d3b1e3e79610b', '{"o":{"items":{"j":[{"a":[{"v":{"role":"system","content":"Carry out `sort`."}}]},{"a":[{"v":{"role":"user","content":"lamp"}}]}]}}}', 3281460937);
INSERT INTO blobs VALUES ('5ff7e7809bf239f7760575aab3866e8f', '{"o":{"items":{"j":[{"a":[{"v":"latent"}]},{"a":[{"v":"latent"}]}]}}}', 1344633757);
INSERT INTO blobs VALUES ('aba9f0fd0e3ed9829ec96137a6e09814', '{"j":[{"a":[{"v":{"role":"user","content":"†input = {\"item\": \"lamp\"}"}}]},{"a":[{"v":{"role":"user","content":"Remembered:\n- [hours] The shop closes at six."}}]},{"a":[{"v":{"role":"user","content":"Plan:\nc1 done: {\"_tool\": \"sort\", \"item\": \"†input.item\", \"_outputPath\": \"†state.size\"}"}}]}]}', 286047198);
INSERT INTO blobs VALUES ('0a39189ff491d57902e031c3d3994707', '{"o":{"items":{"j":[{"b":"aba9f0fd0e3ed9829ec96137a6e09814"},{"a":[{"v":{"role":"user","content":"†state.size = \"small\""}}]}]}}}', 3471389489);
INSERT INTO blobs VALUES ('204ea3a553cf9dddba49ed71045f93e8', '{"o":{"items":{"a":[{"v":["memory hours","full","net value 1 for 9 tokens"]}]}}}', 2672725961);
INSERT INTO blobs VALUES ('5fca96b351571c2c62130b2ee4b75326', '{"o":{"items":{"j":[{"a":[{"v":"input"}]},{"j":[{"a":[{"v":"memory"}]},{"a":[{"v":"plan"}]}]},{"a":[{"v":"state"}]}]}}}', 3100928836);
INSERT INTO blobs VALUES ('b74aa4d4e1e0540c371b643b2f1e94cf', '{"o":{"type":{"v":"object"},"description":{"v":"A call with other references, a loop or a condition:"},"properties":{"v":{"_flow":{"type":"string","description":"tool name","enum":["sort","ship"]},"_params":{"type":"string","description":"JSON text"},"_each":{"$ref":"#/$defs/act-reference","description":"e.g. †input.list, read as †item"},"_when":{"$ref":"#/$defs/act-condition","description":"e.g. †state.n > 9"},"_after":{"$ref":"#/$defs/act-condition"},"_outputPath":{"$ref":"#/$defs/act-output-path","description":"e.g. †state.n"},"_outputMethod":{"type":"string","enum":["set","merge","assign","push","concat"]}}},"required":{"v":["_flow","_params"]},"additionalProperties":{"v":false}}}', 3829248538);
INSERT INTO blobs VALUES ('fc057bd9b63b8918187fea5cc30cca39', '{"a":[{"v":{"type":"object","properties":{"_tool":{"type":"string","const":"sort"},"item":{"type":"string"},"_output":{"description":"The result. Write it yourself if you can already see all that this Call reads.","enum":["small","large"]}},"required":["_tool","item"],"additionalProperties":false}},{"v":{"type":"object","description":"Ship an item. Returns: string","additionalProperties":false,"properties":{"_tool":{"type":"string","const":"ship"},"item":{"type":"string"}},"required":["_tool","item"]}},{"b":"b74aa4d4e1e0540c371b643b2f1e94cf"}]}', 84861305);
INSERT INTO blobs VALUES ('8566e045bff7d43ae768e313252e4a9b', '{"o":{"type":{"v":"object"},"properties":{"o":{"calls":{"o":{"type":{"v":"array"},"description":{"v":"You see the results of calls next turn. Text can be a reference: †input.name, or †result.c1.name from the first call."},"items":{"o":{"anyOf":{"b":"fc057bd9b63b8918187fea5cc30cca39"}}}}},"output":{"v":{"description":"Your final answer. Give none while you still need the results of calls.","anyOf":[{"type":"string"}]}}}},"required":{"v":[]},"additionalProperties":{"v":false},"$defs":{"v":{"act-output-path":{"type":"string","pattern":"^†.+$"},"act-condition":{"type":"string","pattern":"^(not )?†.+$"},"act-reference":{"type":"string","pattern":"^†.+$"}}}}}', 2409671562);
INSERT INTO blobs VALUES ('2cbef31ce12c1dbbc9df1625db3aabb2', '{"a":[{"v":{"handler":"request","did":["added the property output"]}},{"v":{"handler":"tool","did":["added the property calls","added the Tools sort, ship"]}},{"v":{"handler":"tool","did":["added the Tool std.read"]}},{"v":{"handler":"call","did":["added the field _reasoningForCall"]}},{"v":{"handler":"activity","did":["removed the field _output"]}},{"v":{"handler":"variables","did":["changed the schema of std.read"]}},{"v":{"handler":"output","did":["added the fields _outputMethod, _outputPath"]}},{"v":{"handler":"expressions","did":["added the fields _when, _after"]}},{"v":{"handler":"instancing","did":["added the field _each"]}}]}', 145632026);
INSERT INTO blobs VALUES ('2fbeb68d25afc84586c3dbba29d077eb', '{"o":{"purpose":{"v":"turn"},"model":{"v":"script:/PROJECT/replies.yaml"},"config":{"v":{"name":"script:/PROJECT/replies.yaml"}},"messages":{"v":"0a39189ff491d57902e031c3d3994707"},"schema":{"b":"8566e045bff7d43ae768e313252e4a9b"},"reply":{"v":"{\"calls\": [{\"_tool\": \"ship\", \"item\": \"lamp\"}], \"output\": null}"},"turn":{"v":1},"loop":{"v":""},"calls":{"v":[]},"error":{"v":null},"decisions":{"v":"204ea3a553cf9dddba49ed71045f93e8"},"authors":{"v":"5fca96b351571c2c62130b2ee4b75326"},"edits":{"b":"2cbef31ce12c1dbbc9df1625db3aabb2"}}}', 3737276494);
INSERT INTO blobs VALUES ('4855999c2e79666540bd66ad42d00b08', '{"j":[{"a":[{"v":{"role":"user","content":"†state.size = \"small\""}}]},{"a":[{"v":{"role":"assistant","content":"{\"calls\": [{\"_tool\": \"ship\", \"item\": \"lamp\"}], \"output\": null}"}}]},{"j":[{"a":[{"v":{"role":"user","content":"Plan:\nc2 done: ship"}}]},{"a":[{"v":{"role":"user","content":"†result.c2 = \"shipped lamp\""}}]}]},{"a":[{"v":{"role":"user","content":"If that answers the question, give your \"output\". If not, make the next call."}}]}]}', 3818786270);
INSERT INTO blobs VALUES ('8c9f8efe3e417c2fe3b8f64f24228f8b', '{"o":{"items":{"j":[{"b":"aba9f0fd0e3ed9829ec96137a6e09814"},{"b":"4855999c2e79666540bd66ad42d00b08"}]}}}', 3447934454);
INSERT INTO blobs VALUES ('a77b6f8f06ff096c495f5f7df2107483', '{"j":[{"j":[{"j":[{"j":[{"j":[{"a":[{"v":"input"}]},{"j":[{"a":[{"v":"memory"}]},{"a":[{"v":"plan"}]}]},{"a":[{"v":"state"}]}]},{"a":[{"v":"text"}]}]},{"a":[{"v":"plan"}]}]},{"a":[{"v":"data"}]}]},{"a":[{"v":"text"}]}]}', 3336827661);
INSERT INTO blobs VALUES ('93f61c1216c946b2bfbc3107f2316bcf', '{"o":{"items":{"b":"a77b6f8f06ff096c495f5f7df2107483"}}}', 3439519959);
INSERT INTO blobs VALUES ('89becd9c56df80ce88c3410ba1585976', '{"a":[{"v":{"type":"text","text":"An earlier input: {\"item\": \"lamp\"}","_turn":-1}},{"v":{"type":"plan","plan":[{"_tool":"sort","item":"†input.item","_outputPath":"†state.size"}],"_progress":[{"id":"c1","tool":"sort","status":"done"}],"_brief":false,"_turn":-1}},{"v":{"type":"text","role":"assistant","text":"{\"calls\": [{\"_tool\": \"ship\", \"item\": \"lamp\"}], \"output\": null}","_turn":-1}},{"v":{"type":"plan","plan":[{"_tool":"ship","item":"lamp"}],"_progress":[{"id":"c2","tool":"ship","status":"done","decision":"approved"}],"_brief":true,"_turn":-1}},{"v":{"type":"text","text":"c2 gave: \"shipped lamp\"","_turn":-1}},{"v":{"type":"text","role":"assistant","text":"{\"output\": \"Sold.\"}","_turn":-1}}]}', 2190726927);
INSERT INTO blobs VALUES ('4adcee1735ae68460992a53ea1465f5e', '{"o":{"items":{"j":[{"a":[{"v":{"role":"system","content":"Carry out `sort`."}}]},{"a":[{"v":{"role":"user","content":"desk"}}]}]}}}', 242228716);
INSERT INTO blobs VALUES ('9e950d5987b6af08bcb62365e17f57f7', '{"j":[{"a":[{"v":{"role":"user","content":"Remembered:\n- [hours] The shop closes at six."}}]},{"a":[{"v":{"role":"user","content":"Plan:\nc1 done: {\"_tool\": \"sort\", \"item\": \"†input.item\", \"_outputPath\": \"†state.size\"}"}}]}]}', 2144759715);
INSERT INTO blobs VALUES ('fb8d424152b53c9bde42978722ccaaa8', '{"o":{"items":{"j":[{"j":[{"a":[{"v":{"role":"user","content":"†input = {\"item\": \"desk\"}"}}]},{"b":"9e950d5987b6af08bcb62365e17f57f7"}]},{"a":[{"v":{"role":"user","content":"†state.size = \"small\""}}]}]}}}', 1497689871);
INSERT INTO blobs VALUES ('96252270bb473fb4d2c38086b9c0838f', '{"o":{"purpose":{"v":"turn"},"model":{"v":"script:/PROJECT/replies.yaml"},"config":{"v":{"name":"script:/PROJECT/replies.yaml"}},"messages":{"v":"fb8d424152b53c9bde42978722ccaaa8"},"schema":{"b":"8566e045bff7d43ae768e313252e4a9b"},"reply":{"v":"{\"calls\": [{\"_tool\": \"ship\", \"item\": \"lamp\"}], \"output\": null}"},"turn":{"v":1},"loop":{"v":""},"calls":{"v":[]},"error":{"v":null},"decisions":{"v":"204ea3a553cf9dddba49ed71045f93e8"},"authors":{"v":"5fca96b351571c2c62130b2ee4b75326"},"edits":{"b":"2cbef31ce12c1dbbc9df1625db3aabb2"}}}', 3696031742);
INSERT INTO blobs VALUES ('2aaafd2fa8f918e6b8623df4157e5604', '{"v":{"id":"261225-f083d2739c","status":"waiting","output":null,"state":{"size":"small"},"calls":["c1","c2"],"errors":[],"solutions":[],"votes":[],"meta":null,"usage":{"requests":2,"input_tokens":539,"output_tokens":23,"thinking_tokens":0,"cache_read_tokens":0,"cache_write_tokens":0,"cost":0.0},"waiting":{"04f40714400d77887d2b1850?":{"kind":"approve","call":{"tool":"ship","params":{"item":"lamp"},"id":"c2","key":"261225-f083d2739c-04f40714400d77887d2b1850","instance":null,"reasoning":null,"by_model":true,"scopes":[]},"schema":{"additionalProperties":false,"properties":{"item":{"type":"string"}},"required":["item"],"type":"object"},"text":"Run `ship`?"}}}}', 3880597229);
INSERT INTO blob_uses VALUES ('0c271d91e41020eb6f4d3b1e3e79610b', 1);
INSERT INTO blob_uses VALUES ('2aaafd2fa8f918e6b8623df4157e5604', 2);
INSERT INTO blob_uses VALUES ('2fbeb68d25afc84586c3dbba29d077eb', 1);
INSERT INTO blob_uses VALUES ('4adcee1735ae68460992a53ea1465f5e', 2);
INSERT INTO blob_uses VALUES ('5ff7e7809bf239f7760575aab3866e8f', 1);
INSERT INTO blob_uses VALUES ('5ff7e7809bf239f7760575aab3866e8f', 2);
INSERT INTO blob_uses VALUES ('89becd9c56df80ce88c3410ba1585976', 1);
INSERT INTO blob_uses VALUES ('8c9f8efe3e417c2fe3b8f64f24228f8b', 1);
INSERT INTO blob_uses VALUES ('93f61c1216c946b2bfbc3107f2316bcf', 1);
INSERT INTO blob_uses VALUES ('96252270bb473fb4d2c38086b9c0838f', 2);
INSERT INTO memories VALUES (1, 'desk', 'hours', 0, NULL, NULL, NULL, '{"id":"hours","text":"The shop closes at six.","written_at":"2026-12-25T20:15:44.675972Z"}', 1020543899);
REPLACE INTO memory_words_data VALUES (1, X'0105');
REPLACE INTO memory_words_data VALUES (10, X'000000000101010001010101');
REPLACE INTO memory_words_data VALUES (137438953473, X'000000380E30303039313130343335383061740102050C05636C6F73650102040C0473686F700102030D0269780102060C0374686501020204120A0907');
REPLACE INTO memory_words_idx VALUES (1, X'', 2);
REPLACE INTO memory_words_config VALUES ('version', 4);
INSERT INTO event_totals VALUES (1, 0, 60917387036);
INSERT INTO event_totals VALUES (2, 0, 32770008900);
INSERT INTO cache VALUES ('403274b65e31a3d63f85b489ebee9969f3eca083', 1.79822974552161145211e+09, 300, 1.79822974552161145211e+09, '261225-cf318a8b66', 'sort', 2119605126, '{"value":"small","saved":{"tokens":51,"cost":0.0}}');
INSERT INTO cache VALUES ('2d8ce3b6fbe251b69ca890efaeeb62efa0edfd4d', 1.79822974637062764162e+09, 300, 1.79822974637062764162e+09, '261225-f083d2739c', 'sort', 4195481304, '{"value":"small","saved":{"tokens":51,"cost":0.0}}');
CREATE TRIGGER run_deleted AFTER DELETE ON runs BEGIN DELETE FROM authority_shown WHERE run = old.id; END;
CREATE TRIGGER event_added AFTER INSERT ON events BEGIN
    INSERT INTO event_totals VALUES (new.run, new.part, new.checksum + new.sequence + new.part)
    ON CONFLICT (run, part) DO UPDATE SET total = total + excluded.total; END;
CREATE TRIGGER authority_added AFTER INSERT ON memories WHEN new.subject IS NOT NULL BEGIN
    INSERT INTO authority_totals VALUES (new.space, new.subject, new.version, new.checksum)
    ON CONFLICT (space, subject, version) DO UPDATE SET total = total + excluded.total; END;
CREATE TRIGGER run_pruned AFTER DELETE ON runs BEGIN DELETE FROM cache WHERE run = old.id; END;
COMMIT;
