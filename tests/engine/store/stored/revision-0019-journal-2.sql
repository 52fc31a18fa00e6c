BEGIN TRANSACTION;
CREATE TABLE account_invitations (
	id VARCHAR NOT NULL, 
	digest VARCHAR NOT NULL, 
	role VARCHAR NOT NULL, 
	name VARCHAR, 
	email VARCHAR, 
	invited_by VARCHAR, 
	created FLOAT NOT NULL, 
	expires FLOAT NOT NULL, 
	PRIMARY KEY (id), 
	UNIQUE (digest)
);
CREATE TABLE announcements (
	run_id VARCHAR NOT NULL, 
	seq INTEGER NOT NULL, 
	interrupt_id VARCHAR NOT NULL, 
	is_reminder BOOLEAN NOT NULL, 
	due FLOAT NOT NULL, 
	PRIMARY KEY (run_id, seq)
);
CREATE TABLE api_operations (
	api VARCHAR NOT NULL, 
	id VARCHAR NOT NULL, 
	position INTEGER NOT NULL, 
	search_text VARCHAR NOT NULL, 
	definition VARCHAR NOT NULL, 
	PRIMARY KEY (api, id)
);
CREATE TABLE audit (
	id INTEGER NOT NULL, 
	time FLOAT NOT NULL, 
	who VARCHAR NOT NULL, 
	action VARCHAR NOT NULL, 
	subject VARCHAR NOT NULL, 
	detail VARCHAR NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "audit" VALUES(1,1.79831343819127321241e+09,'someone','approved','manager of Expense claims, in run ba30a854c20ee330','');
CREATE TABLE batches (
	id VARCHAR NOT NULL, 
	flow_id VARCHAR, 
	flow_name VARCHAR NOT NULL, 
	document VARCHAR NOT NULL, 
	source VARCHAR NOT NULL, 
	sheet VARCHAR NOT NULL, 
	inputs VARCHAR NOT NULL, 
	size INTEGER NOT NULL, 
	concurrency INTEGER NOT NULL, 
	model VARCHAR, 
	rehearsal BOOLEAN NOT NULL, 
	started_by VARCHAR, 
	created FLOAT NOT NULL, 
	status VARCHAR NOT NULL, 
	held_until FLOAT NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE collections (
	name VARCHAR NOT NULL, 
	embedding_model VARCHAR, dimensions INTEGER, generation VARCHAR DEFAULT '' NOT NULL, revision INTEGER DEFAULT '0' NOT NULL, 
	PRIMARY KEY (name)
);
CREATE TABLE connections (
	type VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	settings VARCHAR NOT NULL, 
	sealed VARCHAR, 
	sealed_field VARCHAR, 
	chosen FLOAT NOT NULL, 
	PRIMARY KEY (type, name)
);
CREATE TABLE dataset_rows (
	dataset_id VARCHAR NOT NULL, 
	id INTEGER NOT NULL, 
	cells VARCHAR, 
	numbers VARCHAR, 
	source VARCHAR, 
	revision INTEGER NOT NULL, 
	PRIMARY KEY (dataset_id, id), 
	FOREIGN KEY(dataset_id) REFERENCES datasets (id)
);
CREATE TABLE datasets (
	id VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	project VARCHAR, 
	flow_id VARCHAR, 
	purpose VARCHAR, 
	columns VARCHAR NOT NULL, 
	renamed VARCHAR NOT NULL, 
	input_column VARCHAR, 
	is_text BOOLEAN NOT NULL, 
	delimiter VARCHAR NOT NULL, 
	size INTEGER NOT NULL, 
	bytes INTEGER NOT NULL, 
	last_row INTEGER NOT NULL, 
	revision INTEGER NOT NULL, 
	created FLOAT NOT NULL, 
	updated FLOAT NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(project) REFERENCES projects (name)
);
CREATE TABLE debug_marks (
	flow_id VARCHAR NOT NULL, 
	account VARCHAR NOT NULL, 
	"key" VARCHAR NOT NULL, 
	type VARCHAR NOT NULL, 
	pin VARCHAR, 
	PRIMARY KEY (flow_id, account, "key", type), 
	FOREIGN KEY(flow_id) REFERENCES flows (id) ON DELETE CASCADE
);
CREATE TABLE deliveries (
	id INTEGER NOT NULL, 
	channel VARCHAR NOT NULL, 
	run_id VARCHAR NOT NULL, 
	seq INTEGER NOT NULL, 
	interrupt_id VARCHAR, 
	created FLOAT NOT NULL, 
	due FLOAT, 
	attempts INTEGER NOT NULL, 
	error VARCHAR, recipient VARCHAR, is_invitation BOOLEAN DEFAULT 0 NOT NULL, is_reminder BOOLEAN DEFAULT 0 NOT NULL, alert VARCHAR, 
	PRIMARY KEY (id)
);
CREATE TABLE documents (
	collection VARCHAR NOT NULL, 
	source VARCHAR NOT NULL, 
	location VARCHAR, 
	digest VARCHAR, 
	passages INTEGER NOT NULL, 
	revision INTEGER NOT NULL, 
	PRIMARY KEY (collection, source)
);
CREATE TABLE evaluation_examples (
	evaluation_id VARCHAR NOT NULL, 
	number INTEGER NOT NULL, 
	outcomes VARCHAR, 
	cells VARCHAR NOT NULL, 
	inputs VARCHAR NOT NULL, 
	details VARCHAR, 
	PRIMARY KEY (evaluation_id, number), 
	FOREIGN KEY(evaluation_id) REFERENCES evaluations (id)
);
CREATE TABLE evaluation_variants (
	evaluation_id VARCHAR NOT NULL, 
	position INTEGER NOT NULL, 
	name VARCHAR NOT NULL, 
	version INTEGER, 
	model VARCHAR, 
	digest VARCHAR NOT NULL, 
	document VARCHAR NOT NULL, 
	PRIMARY KEY (evaluation_id, position), 
	FOREIGN KEY(evaluation_id) REFERENCES evaluations (id)
);
CREATE TABLE evaluations (
	id VARCHAR NOT NULL, 
	flow_id VARCHAR, 
	flow_name VARCHAR NOT NULL, 
	source VARCHAR NOT NULL, 
	dataset_id VARCHAR, 
	dataset_revision INTEGER, 
	columns VARCHAR NOT NULL, 
	input_column VARCHAR, 
	notes VARCHAR NOT NULL, 
	scorers VARCHAR NOT NULL, 
	scorers_digest VARCHAR NOT NULL, 
	effects BOOLEAN NOT NULL, 
	concurrency INTEGER NOT NULL, 
	request_key VARCHAR, 
	started_by VARCHAR, 
	created FLOAT NOT NULL, 
	status VARCHAR NOT NULL, 
	problem VARCHAR, 
	held_until FLOAT NOT NULL, 
	size INTEGER NOT NULL, 
	done INTEGER NOT NULL, 
	paid FLOAT NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE events (
	run_id VARCHAR NOT NULL, 
	seq INTEGER NOT NULL, 
	type VARCHAR NOT NULL, 
	body VARCHAR NOT NULL, 
	PRIMARY KEY (run_id, seq), 
	FOREIGN KEY(run_id) REFERENCES runs (id)
);
INSERT INTO "events" VALUES('0abf56a493a368c8',1,'workflow_start','{"type": "workflow_start","time":1798313438.101,"rehearsal":true,"input":"Book the design review for Tuesday at 10, and tell the team.","state":{"events":[],"outbox":[]}}');
INSERT INTO "events" VALUES('0abf56a493a368c8',2,'node_start','{"type": "node_start","time":1798313438.102,"node":"assistant","path":"assistant#1","kind":"agent","input":"Book the design review for Tuesday at 10, and tell the team."}');
INSERT INTO "events" VALUES('0abf56a493a368c8',3,'model_call','{"type": "model_call","time":1798313438.103,"node":"assistant","path":"assistant#1","key":"turn 1 call","model":"rehearsal","instructions":"You are a personal assistant. Give each task to the right helper, with every detail that it needs, and then report briefly.","tools":["calendar","mail"],"stage":null,"remembered":0,"messages":[{"role":"user","content":"Book the design review for Tuesday at 10, and tell the team."},{"role":"assistant","content":null,"tool_calls":[{"id":"sample_0","type":"function","function":{"name":"calendar","arguments":"{\"input\": \"Book the design review for Tuesday at 10:00.\"}"}}]}],"tokens":{"input":0,"output":0},"cost":null,"seconds":0.0}');
INSERT INTO "events" VALUES('0abf56a493a368c8',4,'node_start','{"type": "node_start","time":1798313438.106,"node":"calendar","path":"assistant#1/calendar(turn 1 call 1)","kind":"agent","input":"Book the design review for Tuesday at 10:00."}');
INSERT INTO "events" VALUES('0abf56a493a368c8',5,'model_call','{"type": "model_call","time":1798313438.106,"node":"calendar","path":"assistant#1/calendar(turn 1 call 1)","key":"turn 1 call","model":"rehearsal","instructions":"Book what you are asked to, and confirm it in one sentence.","tools":["book"],"stage":null,"remembered":0,"messages":[{"role":"user","content":"Book the design review for Tuesday at 10:00."},{"role":"assistant","content":null,"tool_calls":[{"id":"sample_0","type":"function","function":{"name":"book","arguments":"{\"title\": \"Design review\", \"start\": \"Tuesday 10:00\"}"}}]}],"tokens":{"input":0,"output":0},"cost":null,"seconds":0.0}');
INSERT INTO "events" VALUES('0abf56a493a368c8',6,'node_start','{"type": "node_start","time":1798313438.108,"node":"book","path":"assistant#1/calendar(turn 1 call 1)/book(turn 1 call 1)","kind":"set","input":{"title":"Design review","start":"Tuesday 10:00"}}');
INSERT INTO "events" VALUES('0abf56a493a368c8',7,'state_delta','{"type": "state_delta","time":1798313438.109,"node":"book","path":"assistant#1/calendar(turn 1 call 1)/book(turn 1 call 1)","key":"values","changes":{"events":[{"title":"Design review","start":"Tuesday 10:00"}]}}');
INSERT INTO "events" VALUES('0abf56a493a368c8',8,'memo','{"type": "memo","time":1798313438.109,"node":"book","path":"assistant#1/calendar(turn 1 call 1)/book(turn 1 call 1)","key":"result","value":{"ports":["out"],"value":{"title":"Design review","start":"Tuesday 10:00"},"parts":null}}');
INSERT INTO "events" VALUES('0abf56a493a368c8',9,'node_end','{"type": "node_end","time":1798313438.109,"node":"book","path":"assistant#1/calendar(turn 1 call 1)/book(turn 1 call 1)","port":"out","output":"Booked."}');
INSERT INTO "events" VALUES('0abf56a493a368c8',10,'tool_call','{"type": "tool_call","time":1798313438.109,"node":"calendar","path":"assistant#1/calendar(turn 1 call 1)","key":"turn 1 call 1 result","tool":"book","arguments":{"title":"Design review","start":"Tuesday 10:00"},"result":"Booked.","seconds":0.003}');
INSERT INTO "events" VALUES('0abf56a493a368c8',11,'model_call','{"type": "model_call","time":1798313438.11,"node":"calendar","path":"assistant#1/calendar(turn 1 call 1)","key":"turn 2 call","model":"rehearsal","instructions":"Book what you are asked to, and confirm it in one sentence.","tools":["book"],"stage":null,"remembered":2,"messages":[{"role":"tool","tool_call_id":"sample_0","content":"Booked."},{"role":"assistant","content":"The review is booked for Tuesday at 10:00."}],"tokens":{"input":0,"output":0},"cost":null,"seconds":0.0}');
INSERT INTO "events" VALUES('0abf56a493a368c8',12,'node_end','{"type": "node_end","time":1798313438.11,"node":"calendar","path":"assistant#1/calendar(turn 1 call 1)","port":"out","output":"The review is booked for Tuesday at 10:00."}');
INSERT INTO "events" VALUES('0abf56a493a368c8',13,'tool_call','{"type": "tool_call","time":1798313438.11,"node":"assistant","path":"assistant#1","key":"turn 1 call 1 result","tool":"calendar","arguments":{"input":"Book the design review for Tuesday at 10:00."},"result":"The review is booked for Tuesday at 10:00.","seconds":0.007}');
INSERT INTO "events" VALUES('0abf56a493a368c8',14,'model_call','{"type": "model_call","time":1798313438.11,"node":"assistant","path":"assistant#1","key":"turn 2 call","model":"rehearsal","instructions":"You are a personal assistant. Give each task to the right helper, with every detail that it needs, and then report briefly.","tools":["calendar","mail"],"stage":null,"remembered":2,"messages":[{"role":"tool","tool_call_id":"sample_0","content":"The review is booked for Tuesday at 10:00."},{"role":"assistant","content":null,"tool_calls":[{"id":"sample_1","type":"function","function":{"name":"mail","arguments":"{\"input\": \"Tell the team that the design review is on Tuesday at 10:00.\"}"}}]}],"tokens":{"input":0,"output":0},"cost":null,"seconds":0.0}');
INSERT INTO "events" VALUES('0abf56a493a368c8',15,'node_start','{"type": "node_start","time":1798313438.111,"node":"mail","path":"assistant#1/mail(turn 2 call 1)","kind":"agent","input":"Tell the team that the design review is on Tuesday at 10:00."}');
INSERT INTO "events" VALUES('0abf56a493a368c8',16,'model_call','{"type": "model_call","time":1798313438.111,"node":"mail","path":"assistant#1/mail(turn 2 call 1)","key":"turn 1 call","model":"rehearsal","instructions":"Write a short, friendly mail and send it. Say whether it went out.","tools":["send"],"stage":null,"remembered":0,"messages":[{"role":"user","content":"Tell the team that the design review is on Tuesday at 10:00."},{"role":"assistant","content":null,"tool_calls":[{"id":"sample_0","type":"function","function":{"name":"send","arguments":"{\"to\": \"team@example.com\", \"body\": \"The design review is on Tuesday at 10:00. See you there!\"}"}}]}],"tokens":{"input":0,"output":0},"cost":null,"seconds":0.0}');
INSERT INTO "events" VALUES('0abf56a493a368c8',17,'interrupt','{"type": "interrupt","time":1798313438.111,"node":"mail","path":"assistant#1/mail(turn 2 call 1)","id":"0c71977ebbeb15ab","kind":"tool","message":"May Mail agent call \"send\" with these arguments?","value":{"to":"team@example.com","body":"The design review is on Tuesday at 10:00. See you there!"},"editable":true,"tool":"send","schema":{"type":"object","properties":{"to":{"type":"string"},"body":{"type":"string"}},"required":["to","body"]}}');
INSERT INTO "events" VALUES('0abf56a493a368c8',18,'workflow_end','{"type": "workflow_end","time":1798313438.112,"status":"paused","output":null,"error":null,"steps":2}');
INSERT INTO "events" VALUES('ba30a854c20ee330',1,'workflow_start','{"type": "workflow_start","time":1798313438.168,"rehearsal":true,"input":[{"what":"Train","amount":48},{"what":"Hotel","amount":320},{"what":"Laptop","amount":1400}],"state":{"limit":100,"paid":0}}');
INSERT INTO "events" VALUES('ba30a854c20ee330',2,'node_start','{"type": "node_start","time":1798313438.168,"node":"each","path":"each#1","kind":"map","input":[{"what":"Train","amount":48},{"what":"Hotel","amount":320},{"what":"Laptop","amount":1400}]}');
INSERT INTO "events" VALUES('ba30a854c20ee330',3,'progress','{"type": "progress","time":1798313438.168,"node":"each","path":"each#1","key":"0","unit":"item","count":0,"total":3}');
INSERT INTO "events" VALUES('ba30a854c20ee330',4,'node_start','{"type": "node_start","time":1798313438.168,"node":"claim","path":"each#1/claim[0]","kind":"flow","input":{"what":"Train","amount":48}}');
INSERT INTO "events" VALUES('ba30a854c20ee330',5,'node_start','{"type": "node_start","time":1798313438.168,"node":"claim","path":"each#1/claim[1]","kind":"flow","input":{"what":"Hotel","amount":320}}');
INSERT INTO "events" VALUES('ba30a854c20ee330',6,'node_start','{"type": "node_start","time":1798313438.169,"node":"claim","path":"each#1/claim[2]","kind":"flow","input":{"what":"Laptop","amount":1400}}');
INSERT INTO "events" VALUES('ba30a854c20ee330',7,'node_start','{"type": "node_start","time":1798313438.169,"node":"size","path":"each#1/claim[0]/size#1","within":"claim","kind":"router","input":{"what":"Train","amount":48}}');
INSERT INTO "events" VALUES('ba30a854c20ee330',8,'node_end','{"type": "node_end","time":1798313438.169,"node":"size","path":"each#1/claim[0]/size#1","within":"claim","port":"small","output":{"what":"Train","amount":48},"scope":"each#1/claim[0]"}');
INSERT INTO "events" VALUES('ba30a854c20ee330',9,'node_start','{"type": "node_start","time":1798313438.169,"node":"size","path":"each#1/claim[1]/size#1","within":"claim","kind":"router","input":{"what":"Hotel","amount":320}}');
INSERT INTO "events" VALUES('ba30a854c20ee330',10,'node_end','{"type": "node_end","time":1798313438.169,"node":"size","path":"each#1/claim[1]/size#1","within":"claim","port":"large","output":{"what":"Hotel","amount":320},"scope":"each#1/claim[1]"}');
INSERT INTO "events" VALUES('ba30a854c20ee330',11,'node_start','{"type": "node_start","time":1798313438.169,"node":"size","path":"each#1/claim[2]/size#1","within":"claim","kind":"router","input":{"what":"Laptop","amount":1400}}');
INSERT INTO "events" VALUES('ba30a854c20ee330',12,'node_end','{"type": "node_end","time":1798313438.169,"node":"size","path":"each#1/claim[2]/size#1","within":"claim","port":"large","output":{"what":"Laptop","amount":1400},"scope":"each#1/claim[2]"}');
INSERT INTO "events" VALUES('ba30a854c20ee330',13,'node_start','{"type": "node_start","time":1798313438.169,"node":"pay","path":"each#1/claim[0]/pay#1","within":"claim","kind":"set","input":{"what":"Train","amount":48}}');
INSERT INTO "events" VALUES('ba30a854c20ee330',14,'state_delta','{"type": "state_delta","time":1798313438.169,"node":"pay","path":"each#1/claim[0]/pay#1","within":"claim","key":"values","changes":{"paid":48}}');
INSERT INTO "events" VALUES('ba30a854c20ee330',15,'memo','{"type": "memo","time":1798313438.169,"node":"pay","path":"each#1/claim[0]/pay#1","within":"claim","key":"result","value":{"ports":["out"],"value":{"what":"Train","amount":48},"parts":null}}');
INSERT INTO "events" VALUES('ba30a854c20ee330',16,'node_end','{"type": "node_end","time":1798313438.169,"node":"pay","path":"each#1/claim[0]/pay#1","within":"claim","port":"out","output":"Paid 48 for Train","scope":"each#1/claim[0]"}');
INSERT INTO "events" VALUES('ba30a854c20ee330',17,'node_start','{"type": "node_start","time":1798313438.169,"node":"manager","path":"each#1/claim[1]/manager#1","within":"claim","kind":"approval","input":{"what":"Hotel","amount":320}}');
INSERT INTO "events" VALUES('ba30a854c20ee330',18,'memo','{"type": "memo","time":1798313438.169,"node":"manager","path":"each#1/claim[1]/manager#1","within":"claim","key":"message","value":"Pay 320 for Hotel?"}');
INSERT INTO "events" VALUES('ba30a854c20ee330',19,'interrupt','{"type": "interrupt","time":1798313438.169,"node":"manager","path":"each#1/claim[1]/manager#1","within":"claim","id":"876f7b846042f50d","kind":"approval","message":"Pay 320 for Hotel?","value":{"what":"Hotel","amount":320},"editable":true,"expires":1798918238.1696358,"on_expiry":"reject"}');
INSERT INTO "events" VALUES('ba30a854c20ee330',20,'node_start','{"type": "node_start","time":1798313438.169,"node":"manager","path":"each#1/claim[2]/manager#1","within":"claim","kind":"approval","input":{"what":"Laptop","amount":1400}}');
INSERT INTO "events" VALUES('ba30a854c20ee330',21,'memo','{"type": "memo","time":1798313438.169,"node":"manager","path":"each#1/claim[2]/manager#1","within":"claim","key":"message","value":"Pay 1400 for Laptop?"}');
INSERT INTO "events" VALUES('ba30a854c20ee330',22,'interrupt','{"type": "interrupt","time":1798313438.169,"node":"manager","path":"each#1/claim[2]/manager#1","within":"claim","id":"3e47f60a9bc2ce55","kind":"approval","message":"Pay 1400 for Laptop?","value":{"what":"Laptop","amount":1400},"editable":true,"expires":1798918238.16975,"on_expiry":"reject"}');
INSERT INTO "events" VALUES('ba30a854c20ee330',23,'node_end','{"type": "node_end","time":1798313438.169,"node":"claim","path":"each#1/claim[0]","port":"out","output":"Paid 48 for Train","scope":"each#1[0]"}');
INSERT INTO "events" VALUES('ba30a854c20ee330',24,'progress','{"type": "progress","time":1798313438.169,"node":"each","path":"each#1","key":"1","unit":"item","count":1,"total":3}');
INSERT INTO "events" VALUES('ba30a854c20ee330',25,'workflow_end','{"type": "workflow_end","time":1798313438.169,"status":"paused","output":null,"error":null,"steps":5}');
INSERT INTO "events" VALUES('ba30a854c20ee330',26,'workflow_start','{"type": "workflow_start","time":1798313438.212,"rehearsal":true}');
INSERT INTO "events" VALUES('ba30a854c20ee330',27,'decision','{"type": "decision","time":1798313438.214,"node":"manager","path":"each#1/claim[1]/manager#1","within":"claim","id":"876f7b846042f50d","decision":"approve","comment":"","by":"someone","at":1798313438.188}');
INSERT INTO "events" VALUES('ba30a854c20ee330',28,'node_end','{"type": "node_end","time":1798313438.215,"node":"manager","path":"each#1/claim[1]/manager#1","within":"claim","port":"approved","output":{"what":"Hotel","amount":320},"scope":"each#1/claim[1]"}');
INSERT INTO "events" VALUES('ba30a854c20ee330',29,'node_start','{"type": "node_start","time":1798313438.215,"node":"pay","path":"each#1/claim[1]/pay#1","within":"claim","kind":"set","input":{"what":"Hotel","amount":320}}');
INSERT INTO "events" VALUES('ba30a854c20ee330',30,'state_delta','{"type": "state_delta","time":1798313438.215,"node":"pay","path":"each#1/claim[1]/pay#1","within":"claim","key":"values","changes":{"paid":368}}');
INSERT INTO "events" VALUES('ba30a854c20ee330',31,'memo','{"type": "memo","time":1798313438.215,"node":"pay","path":"each#1/claim[1]/pay#1","within":"claim","key":"result","value":{"ports":["out"],"value":{"what":"Hotel","amount":320},"parts":null}}');
INSERT INTO "events" VALUES('ba30a854c20ee330',32,'node_end','{"type": "node_end","time":1798313438.215,"node":"pay","path":"each#1/claim[1]/pay#1","within":"claim","port":"out","output":"Paid 320 for Hotel","scope":"each#1/claim[1]"}');
INSERT INTO "events" VALUES('ba30a854c20ee330',33,'node_end','{"type": "node_end","time":1798313438.215,"node":"claim","path":"each#1/claim[1]","port":"out","output":"Paid 320 for Hotel","scope":"each#1[1]"}');
INSERT INTO "events" VALUES('ba30a854c20ee330',34,'progress','{"type": "progress","time":1798313438.215,"node":"each","path":"each#1","key":"2","unit":"item","count":2,"total":3}');
INSERT INTO "events" VALUES('ba30a854c20ee330',35,'workflow_end','{"type": "workflow_end","time":1798313438.215,"status":"paused","output":null,"error":null,"steps":8}');
INSERT INTO "events" VALUES('69ddfbccf825ce33',1,'workflow_start','{"type": "workflow_start","time":1798313438.252,"rehearsal":true,"input":"My router is broken.","state":{}}');
INSERT INTO "events" VALUES('69ddfbccf825ce33',2,'node_start','{"type": "node_start","time":1798313438.253,"node":"sales","path":"sales#1","kind":"agent","input":"My router is broken."}');
INSERT INTO "events" VALUES('69ddfbccf825ce33',3,'memo','{"type": "memo","time":1798313438.253,"node":"sales","path":"sales#1","key":"start","value":{"active":null,"skills":[]}}');
INSERT INTO "events" VALUES('69ddfbccf825ce33',4,'state_delta','{"type": "state_delta","time":1798313438.253,"node":"sales","path":"sales#1","key":"active","changes":{"active_agent":"sales"}}');
INSERT INTO "events" VALUES('69ddfbccf825ce33',5,'model_call','{"type": "model_call","time":1798313438.254,"node":"sales","path":"sales#1","key":"turn 1 call","model":"rehearsal","instructions":"You work in sales. Pass technical problems to support.","tools":["transfer_to_support"],"stage":null,"remembered":0,"messages":[{"role":"user","content":"My router is broken."},{"role":"assistant","content":null,"tool_calls":[{"id":"sample_0","type":"function","function":{"name":"transfer_to_support","arguments":"{}"}}]}],"tokens":{"input":0,"output":0},"cost":null,"seconds":0.0}');
INSERT INTO "events" VALUES('69ddfbccf825ce33',6,'tool_call','{"type": "tool_call","time":1798313438.254,"node":"sales","path":"sales#1","key":"turn 1 call 1 result","tool":"transfer_to_support","arguments":{},"result":"Transferred to support, who now continues the conversation.","seconds":0.001}');
INSERT INTO "events" VALUES('69ddfbccf825ce33',7,'handoff','{"type": "handoff","time":1798313438.255,"node":"sales","path":"sales#1","key":"turn 1 handoff","to":"support","history":"full"}');
INSERT INTO "events" VALUES('69ddfbccf825ce33',8,'state_delta','{"type": "state_delta","time":1798313438.255,"node":"sales","path":"sales#1","key":"turn 1 active","changes":{"active_agent":"support"}}');
INSERT INTO "events" VALUES('69ddfbccf825ce33',9,'model_call','{"type": "model_call","time":1798313438.255,"node":"support","path":"sales#1","key":"turn 2 call","model":"rehearsal","instructions":"You work in technical support. Pass questions about prices to sales.","tools":["transfer_to_sales"],"stage":null,"remembered":2,"messages":[{"role":"tool","tool_call_id":"sample_0","content":"Transferred to support, who now continues the conversation."},{"role":"assistant","content":"Please unplug it for ten seconds, and tell me which lights come on."}],"tokens":{"input":0,"output":0},"cost":null,"seconds":0.0}');
INSERT INTO "events" VALUES('69ddfbccf825ce33',10,'turns','{"type": "turns","time":1798313438.255,"node":"sales","path":"sales#1","key":"turns","place":"sales","messages":[{"role":"user","content":"My router is broken."},{"role":"assistant","content":null,"tool_calls":[{"id":"sample_0","type":"function","function":{"name":"transfer_to_support","arguments":"{}"}}]},{"role":"tool","tool_call_id":"sample_0","content":"Transferred to support, who now continues the conversation."},{"role":"handoff","content":null},{"role":"assistant","content":"Please unplug it for ten seconds, and tell me which lights come on."}],"skills":[],"active":"support"}');
INSERT INTO "events" VALUES('69ddfbccf825ce33',11,'node_end','{"type": "node_end","time":1798313438.255,"node":"sales","path":"sales#1","port":"out","output":"Please unplug it for ten seconds, and tell me which lights come on."}');
INSERT INTO "events" VALUES('69ddfbccf825ce33',12,'workflow_end','{"type": "workflow_end","time":1798313438.257,"status":"completed","output":"Please unplug it for ten seconds, and tell me which lights come on.","error":null,"steps":1}');
CREATE TABLE file_chunks (
	file_id VARCHAR NOT NULL, 
	number INTEGER NOT NULL, 
	data BLOB NOT NULL, 
	PRIMARY KEY (file_id, number), 
	FOREIGN KEY(file_id) REFERENCES files (id)
);
CREATE TABLE file_grants (
	holder VARCHAR NOT NULL, 
	file_id VARCHAR NOT NULL, 
	expires FLOAT, 
	PRIMARY KEY (holder, file_id), 
	FOREIGN KEY(file_id) REFERENCES files (id)
);
CREATE TABLE files (
	id VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	type VARCHAR NOT NULL, 
	charset VARCHAR, 
	size INTEGER NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE flow_limits (
	flow_id VARCHAR NOT NULL, 
	monthly_budget FLOAT, 
	runs_at_once INTEGER, 
	PRIMARY KEY (flow_id), 
	FOREIGN KEY(flow_id) REFERENCES flows (id) ON DELETE CASCADE
);
CREATE TABLE flow_spending (
	flow_id VARCHAR NOT NULL, 
	month VARCHAR NOT NULL, 
	cost FLOAT NOT NULL, 
	pruned FLOAT NOT NULL, 
	PRIMARY KEY (flow_id, month)
);
CREATE TABLE flows (
	id VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	document VARCHAR NOT NULL, 
	version INTEGER NOT NULL, 
	created FLOAT NOT NULL, 
	updated FLOAT NOT NULL, published INTEGER, editor_state VARCHAR, gate VARCHAR, 
	PRIMARY KEY (id)
);
INSERT INTO "flows" VALUES('513145256fdd','Sales and support','{
  "format": 1,
  "name": "Sales and support",
  "description": "Two agents pass a conversation between them, and the thread remembers who has it. Try it in the chat.",
  "input_schema": {
    "type": "string",
    "examples": ["My router is broken."]
  },
  "nodes": [
    {
      "id": "sales",
      "kind": "agent",
      "label": "Sales",
      "description": "Prices, plans and orders.",
      "instructions": "You work in sales. Pass technical problems to support.",
      "handoffs": ["support"],
      "sample": "Our home plan is 30 euros a month, router included.",
      "sample_calls": [
        {
          "tool": "transfer_to_support",
          "when": "''broken'' in input | lower or ''error'' in input | lower"
        }
      ]
    },
    {
      "id": "support",
      "kind": "agent",
      "label": "Support",
      "description": "Technical problems.",
      "instructions": "You work in technical support. Pass questions about prices to sales.",
      "handoffs": [
        {"to": "sales", "history": "summary"}
      ],
      "sample": "Please unplug it for ten seconds, and tell me which lights come on.",
      "sample_calls": [
        {"tool": "transfer_to_sales", "when": "''price'' in input | lower or ''cost'' in input | lower"}
      ]
    }
  ],
  "edges": [
    {"from": "start", "to": "sales"},
    {"from": "sales", "to": "end"}
  ]
}
',1,1.79831343822241520886e+09,1.79831343822241520886e+09,NULL,NULL,NULL);
CREATE TABLE grants (
	project VARCHAR NOT NULL, 
	member VARCHAR NOT NULL, 
	role VARCHAR NOT NULL, 
	PRIMARY KEY (project, member), 
	FOREIGN KEY(project) REFERENCES projects (name)
);
CREATE TABLE group_members (
	name VARCHAR NOT NULL, 
	account VARCHAR NOT NULL, by_hand BOOLEAN DEFAULT 1 NOT NULL, by_provider BOOLEAN DEFAULT 0 NOT NULL, 
	PRIMARY KEY (name, account)
);
CREATE TABLE held_messages (
	trigger_id VARCHAR NOT NULL, 
	uid BIGINT NOT NULL, 
	title VARCHAR NOT NULL, 
	reason VARCHAR NOT NULL, 
	received FLOAT NOT NULL, 
	version INTEGER NOT NULL, 
	retry_at FLOAT, 
	PRIMARY KEY (trigger_id, uid), 
	FOREIGN KEY(trigger_id) REFERENCES triggers (id) ON DELETE CASCADE
);
CREATE TABLE identities (
	issuer VARCHAR NOT NULL, 
	subject VARCHAR NOT NULL, 
	account VARCHAR NOT NULL, 
	PRIMARY KEY (issuer, subject)
);
CREATE TABLE interrupts (
	id VARCHAR NOT NULL, 
	run_id VARCHAR NOT NULL, 
	path VARCHAR NOT NULL, 
	seq INTEGER NOT NULL, 
	request VARCHAR NOT NULL, 
	status VARCHAR NOT NULL, 
	decision VARCHAR, 
	expires FLOAT, 
	created FLOAT NOT NULL, decided FLOAT, preview VARCHAR, for_visitor BOOLEAN DEFAULT 0 NOT NULL, approvals VARCHAR DEFAULT '[]' NOT NULL, deciders VARCHAR, flow_id VARCHAR, is_breakpoint BOOLEAN DEFAULT 0 NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(run_id) REFERENCES runs (id)
);
INSERT INTO "interrupts" VALUES('0c71977ebbeb15ab','0abf56a493a368c8','assistant#1/mail(turn 2 call 1)',17,'{"type": "interrupt", "time": 1798313438.111, "node": "mail", "path": "assistant#1/mail(turn 2 call 1)", "id": "0c71977ebbeb15ab", "kind": "tool", "message": "May Mail agent call \"send\" with these arguments?", "value": {"to": "team@example.com", "body": "The design review is on Tuesday at 10:00. See you there!"}, "editable": true, "tool": "send", "schema": {"type": "object", "properties": {"to": {"type": "string"}, "body": {"type": "string"}}, "required": ["to", "body"]}}','open',NULL,NULL,1798313438.111,NULL,NULL,0,'[]','anyone',NULL,0);
INSERT INTO "interrupts" VALUES('876f7b846042f50d','ba30a854c20ee330','each#1/claim[1]/manager#1',19,'{"type": "interrupt", "time": 1798313438.169, "node": "manager", "path": "each#1/claim[1]/manager#1", "within": "claim", "id": "876f7b846042f50d", "kind": "approval", "message": "Pay 320 for Hotel?", "value": {"what": "Hotel", "amount": 320}, "editable": true, "expires": 1798918238.1696358, "on_expiry": "reject"}','applied','{"decision": "approve", "comment": "", "by": "someone", "at": 1798313438.188}',NULL,1798313438.169,1798313438.188,NULL,0,'[]',NULL,NULL,0);
INSERT INTO "interrupts" VALUES('3e47f60a9bc2ce55','ba30a854c20ee330','each#1/claim[2]/manager#1',22,'{"type": "interrupt", "time": 1798313438.169, "node": "manager", "path": "each#1/claim[2]/manager#1", "within": "claim", "id": "3e47f60a9bc2ce55", "kind": "approval", "message": "Pay 1400 for Laptop?", "value": {"what": "Laptop", "amount": 1400}, "editable": true, "expires": 1798918238.16975, "on_expiry": "reject"}','open',NULL,1798918238.16975,1798313438.169,NULL,NULL,0,'[]','anyone',NULL,0);
CREATE TABLE invitation_links (
	digest VARCHAR NOT NULL, 
	run_id VARCHAR NOT NULL, 
	interrupt_id VARCHAR NOT NULL, 
	address VARCHAR NOT NULL, 
	created FLOAT NOT NULL, 
	PRIMARY KEY (digest)
);
CREATE TABLE logins (
	id INTEGER NOT NULL, 
	name VARCHAR NOT NULL, 
	address VARCHAR NOT NULL, 
	time FLOAT NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE oauth_tokens (
	type VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	sealed VARCHAR NOT NULL, 
	leased_until FLOAT NOT NULL, 
	trouble VARCHAR, 
	state_digest VARCHAR, 
	sealed_sign_in VARCHAR, 
	PRIMARY KEY (type, name)
);
CREATE TABLE passages (
	id INTEGER NOT NULL, 
	collection VARCHAR NOT NULL, 
	source VARCHAR NOT NULL, 
	page INTEGER, 
	text VARCHAR NOT NULL, 
	vector BLOB, terms BLOB DEFAULT '' NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE project_connections (
	type VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	project VARCHAR NOT NULL, 
	PRIMARY KEY (type, name, project), 
	FOREIGN KEY(project) REFERENCES projects (name)
);
CREATE TABLE project_flows (
	flow_id VARCHAR NOT NULL, 
	project VARCHAR NOT NULL, 
	PRIMARY KEY (flow_id), 
	FOREIGN KEY(project) REFERENCES projects (name)
);
CREATE TABLE projects (
	name VARCHAR NOT NULL, 
	created FLOAT NOT NULL, 
	PRIMARY KEY (name)
);
CREATE TABLE runs (
	id VARCHAR NOT NULL, 
	flow_id VARCHAR, 
	flow_name VARCHAR NOT NULL, 
	snapshot VARCHAR NOT NULL, 
	journal_version INTEGER NOT NULL, 
	thread VARCHAR, 
	thread_scope VARCHAR, 
	needs VARCHAR NOT NULL, 
	input VARCHAR NOT NULL, 
	model VARCHAR, 
	rehearsal BOOLEAN NOT NULL, 
	idempotency_key VARCHAR, 
	created FLOAT NOT NULL, 
	status VARCHAR NOT NULL, 
	output VARCHAR NOT NULL, 
	error VARCHAR NOT NULL, 
	state VARCHAR NOT NULL, 
	tokens INTEGER NOT NULL, 
	cost FLOAT NOT NULL, 
	notices VARCHAR NOT NULL, 
	wakes FLOAT, 
	cancel_requested BOOLEAN NOT NULL, 
	owner VARCHAR, 
	epoch INTEGER NOT NULL, 
	lease_until FLOAT NOT NULL, origin VARCHAR, started_by VARCHAR, forked_from VARCHAR, batch_id VARCHAR, batch_row INTEGER, headers VARCHAR, replaced_by VARCHAR, replaces VARCHAR, queued FLOAT, throttled BOOLEAN DEFAULT 0 NOT NULL, unsaved_name VARCHAR, failed_node VARCHAR, cause VARCHAR, containment VARCHAR, debugging VARCHAR, pins VARCHAR, 
	PRIMARY KEY (id), 
	CONSTRAINT one_run_per_key UNIQUE (flow_id, idempotency_key), 
	FOREIGN KEY(snapshot) REFERENCES snapshots (digest)
);
INSERT INTO "runs" VALUES('0abf56a493a368c8',NULL,'Supervisor','f4d3c901d6c2aa170b8d15ee08e2733c1f1572f1f406dd2bf66cfa22f65645dc',2,NULL,NULL,'{"tools": [], "kinds": ["agent", "set"]}','"Book the design review for Tuesday at 10, and tell the team."',NULL,1,NULL,1.79831343809320831302e+09,'paused','null','null','{"events": [{"title": "Design review", "start": "Tuesday 10:00"}], "outbox": []}',0,0.0,'[]',NULL,0,NULL,1,1.79831346809324479105e+09,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,'Supervisor',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "runs" VALUES('ba30a854c20ee330',NULL,'Expense claims','63aad6e850d816e95e4b283b2606dff75f90af906bae47146cd40a56574d0594',2,NULL,NULL,'{"tools": [], "kinds": ["approval", "flow", "map", "router", "set", "template"]}','[{"what": "Train", "amount": 48}, {"what": "Hotel", "amount": 320}, {"what": "Laptop", "amount": 1400}]',NULL,1,NULL,1.79831343816662287717e+09,'paused','null','null','{"limit": 100, "paid": 368}',0,0.0,'[]',NULL,0,NULL,2,1.79831346820223903653e+09,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,'Expense claims',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "runs" VALUES('69ddfbccf825ce33',NULL,'Sales and support','3130ce27c98158dffbd8a7a82d4ff5574d3e2beb62318b4bb6906b77e7b21c8a',2,'t','Sales and support
rehearsal','{"tools": [], "kinds": ["agent"]}','"My router is broken."',NULL,1,NULL,1.79831343823946285245e+09,'completed','"Please unplug it for ten seconds, and tell me which lights come on."','null','{"active_agent": "support"}',0,0.0,'[]',NULL,0,NULL,1,1.79831346824251031872e+09,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,'Sales and support',NULL,NULL,NULL,NULL,NULL);
CREATE TABLE seen_messages (
	trigger_id VARCHAR NOT NULL, 
	digest VARCHAR NOT NULL, 
	PRIMARY KEY (trigger_id, digest), 
	FOREIGN KEY(trigger_id) REFERENCES triggers (id) ON DELETE CASCADE
);
CREATE TABLE share_counters (
	flow_id VARCHAR NOT NULL, 
	day VARCHAR NOT NULL, 
	address VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	total INTEGER NOT NULL, 
	latest FLOAT NOT NULL, 
	PRIMARY KEY (flow_id, day, address, name)
);
CREATE TABLE shares (
	flow_id VARCHAR NOT NULL, 
	token VARCHAR NOT NULL, 
	settings VARCHAR NOT NULL, 
	created_by VARCHAR NOT NULL, 
	created FLOAT NOT NULL, 
	trouble VARCHAR, 
	PRIMARY KEY (flow_id), 
	FOREIGN KEY(flow_id) REFERENCES flows (id) ON DELETE CASCADE
);
CREATE TABLE sign_ons (
	digest VARCHAR NOT NULL, 
	destination VARCHAR NOT NULL, 
	account VARCHAR, 
	invitation_id VARCHAR, 
	expires FLOAT NOT NULL, 
	PRIMARY KEY (digest)
);
CREATE TABLE snapshots (
	digest VARCHAR NOT NULL, 
	document VARCHAR NOT NULL, 
	PRIMARY KEY (digest)
);
INSERT INTO "snapshots" VALUES('f4d3c901d6c2aa170b8d15ee08e2733c1f1572f1f406dd2bf66cfa22f65645dc','{
  "format": 1,
  "name": "Supervisor",
  "description": "An assistant hands tasks to a calendar agent and a mail agent. Sending mail needs your approval.",
  "input_schema": {
    "type": "string",
    "examples": ["Book the design review for Tuesday at 10, and tell the team."]
  },
  "state": {"events": [], "outbox": []},
  "nodes": [
    {
      "id": "assistant",
      "kind": "agent",
      "label": "Assistant",
      "instructions": "You are a personal assistant. Give each task to the right helper, with every detail that it needs, and then report briefly.",
      "tools": ["calendar", "mail"],
      "sample": "{{ results | join(\" \") }}",
      "sample_calls": [
        {
          "tool": "calendar",
          "args": {"input": "Book the design review for Tuesday at 10:00."}
        },
        {
          "tool": "mail",
          "args": {"input": "Tell the team that the design review is on Tuesday at 10:00."}
        }
      ]
    },
    {
      "id": "calendar",
      "kind": "agent",
      "label": "Calendar agent",
      "description": "Books meetings.",
      "instructions": "Book what you are asked to, and confirm it in one sentence.",
      "tools": ["book"],
      "sample": "The review is booked for Tuesday at 10:00.",
      "sample_calls": [
        {
          "tool": "book",
          "args": {"title": "Design review", "start": "Tuesday 10:00"}
        }
      ]
    },
    {
      "id": "mail",
      "kind": "agent",
      "label": "Mail agent",
      "description": "Writes and sends mail.",
      "instructions": "Write a short, friendly mail and send it. Say whether it went out.",
      "tools": [
        {"use": "send", "approval": true}
      ],
      "sample": "{{ ''The team has been told.'' if results else ''The mail was not sent.'' }}",
      "sample_calls": [
        {
          "tool": "send",
          "args": {
            "to": "team@example.com",
            "body": "The design review is on Tuesday at 10:00. See you there!"
          }
        }
      ]
    },
    {
      "id": "book",
      "kind": "set",
      "label": "Book",
      "description": "Add an event to the calendar.",
      "output": "Booked.",
      "parameters": {
        "type": "object",
        "properties": {
          "title": {"type": "string"},
          "start": {"type": "string"}
        },
        "required": ["title", "start"]
      },
      "values": {"events": "{{ state.events + [input] }}"}
    },
    {
      "id": "send",
      "kind": "set",
      "label": "Send",
      "description": "Send a mail.",
      "output": "Sent.",
      "parameters": {
        "type": "object",
        "properties": {
          "to": {"type": "string"},
          "body": {"type": "string"}
        },
        "required": ["to", "body"]
      },
      "values": {"outbox": "{{ state.outbox + [input] }}"}
    }
  ],
  "edges": [
    {"from": "start", "to": "assistant"},
    {"from": "assistant", "to": "end"}
  ]
}
');
INSERT INTO "snapshots" VALUES('63aad6e850d816e95e4b283b2606dff75f90af906bae47146cd40a56574d0594','{
  "format": 1,
  "name": "Expense claims",
  "description": "A map sends each claim through a sub-flow. Large ones wait for a manager.",
  "input_schema": {
    "type": "array",
    "title": "Claims",
    "items": {
      "type": "object",
      "properties": {
        "what": {"type": "string"},
        "amount": {"type": "number"}
      },
      "required": ["what", "amount"]
    },
    "examples": [
      [
        {"what": "Train", "amount": 48},
        {"what": "Hotel", "amount": 320},
        {"what": "Laptop", "amount": 1400}
      ]
    ]
  },
  "state": {"limit": 100, "paid": 0},
  "nodes": [
    {
      "id": "each",
      "kind": "map",
      "label": "For each claim",
      "steps": [
        {"id": "claim", "kind": "flow", "label": "Settle it", "flow": "One claim"}
      ]
    },
    {
      "id": "report",
      "kind": "template",
      "label": "Report",
      "template": "{{ input | join(''\\n'') }}\nTotal paid: {{ state.paid }}"
    }
  ],
  "edges": [
    {"from": "start", "to": "each"},
    {"from": "each", "to": "report"},
    {"from": "report", "to": "end"}
  ],
  "flows": {
    "One claim": {
      "nodes": [
        {
          "id": "size",
          "kind": "router",
          "label": "Over the limit?",
          "routes": [
            {"name": "large", "match": "expression", "value": "input.amount > state.limit"}
          ],
          "default": "small"
        },
        {
          "id": "manager",
          "kind": "approval",
          "label": "Manager",
          "message": "Pay {{ input.amount }} for {{ input.what }}?",
          "expires_after": 604800
        },
        {
          "id": "pay",
          "kind": "set",
          "label": "Pay",
          "output": "Paid {{ input.amount }} for {{ input.what }}",
          "values": {"paid": "{{ state.paid + input.amount }}"}
        },
        {
          "id": "decline",
          "kind": "template",
          "label": "Decline",
          "template": "Declined {{ input.value.what }}"
        }
      ],
      "edges": [
        {"from": "start", "to": "size"},
        {"from": "size", "port": "large", "to": "manager"},
        {"from": "manager", "port": "approved", "to": "pay"},
        {"from": "pay", "to": "end"},
        {"from": "size", "port": "small", "to": "pay"},
        {"from": "manager", "port": "rejected", "to": "decline"},
        {"from": "decline", "to": "end"}
      ]
    }
  }
}
');
INSERT INTO "snapshots" VALUES('3130ce27c98158dffbd8a7a82d4ff5574d3e2beb62318b4bb6906b77e7b21c8a','{
  "format": 1,
  "name": "Sales and support",
  "description": "Two agents pass a conversation between them, and the thread remembers who has it. Try it in the chat.",
  "input_schema": {
    "type": "string",
    "examples": ["My router is broken."]
  },
  "nodes": [
    {
      "id": "sales",
      "kind": "agent",
      "label": "Sales",
      "description": "Prices, plans and orders.",
      "instructions": "You work in sales. Pass technical problems to support.",
      "handoffs": ["support"],
      "sample": "Our home plan is 30 euros a month, router included.",
      "sample_calls": [
        {
          "tool": "transfer_to_support",
          "when": "''broken'' in input | lower or ''error'' in input | lower"
        }
      ]
    },
    {
      "id": "support",
      "kind": "agent",
      "label": "Support",
      "description": "Technical problems.",
      "instructions": "You work in technical support. Pass questions about prices to sales.",
      "handoffs": [
        {"to": "sales", "history": "summary"}
      ],
      "sample": "Please unplug it for ten seconds, and tell me which lights come on.",
      "sample_calls": [
        {"tool": "transfer_to_sales", "when": "''price'' in input | lower or ''cost'' in input | lower"}
      ]
    }
  ],
  "edges": [
    {"from": "start", "to": "sales"},
    {"from": "sales", "to": "end"}
  ]
}
');
CREATE TABLE threads (
	scope VARCHAR NOT NULL, 
	id VARCHAR NOT NULL, 
	state VARCHAR NOT NULL, 
	memories VARCHAR NOT NULL, 
	PRIMARY KEY (scope, id)
);
INSERT INTO "threads" VALUES('Sales and support
rehearsal','t','{"active_agent": "support"}','{"sales": {"messages": [{"role": "user", "content": "My router is broken."}, {"role": "assistant", "content": null, "tool_calls": [{"id": "sample_0", "type": "function", "function": {"name": "transfer_to_support", "arguments": "{}"}}]}, {"role": "tool", "tool_call_id": "sample_0", "content": "Transferred to support, who now continues the conversation."}, {"role": "handoff", "content": null}, {"role": "assistant", "content": "Please unplug it for ten seconds, and tell me which lights come on."}], "active": "support", "skills": []}, "": {"messages": [{"role": "user", "content": "My router is broken."}, {"role": "assistant", "content": "Please unplug it for ten seconds, and tell me which lights come on."}], "active": null, "skills": []}}');
CREATE TABLE tokens (
	id VARCHAR NOT NULL, 
	digest VARCHAR NOT NULL, 
	holder VARCHAR NOT NULL, 
	label VARCHAR, 
	created FLOAT NOT NULL, 
	expires FLOAT, flow_id VARCHAR, 
	PRIMARY KEY (id), 
	UNIQUE (digest)
);
CREATE TABLE triggers (
	id VARCHAR NOT NULL, 
	flow_id VARCHAR NOT NULL, 
	kind VARCHAR NOT NULL, 
	settings VARCHAR NOT NULL, 
	sealed VARCHAR, 
	due FLOAT, 
	trouble VARCHAR, 
	created_by VARCHAR NOT NULL, 
	created FLOAT NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE users (
	name VARCHAR NOT NULL, 
	role VARCHAR NOT NULL, 
	password_hash VARCHAR NOT NULL, 
	created FLOAT NOT NULL, email VARCHAR, 
	PRIMARY KEY (name)
);
CREATE TABLE versions (
	flow_id VARCHAR NOT NULL, 
	version INTEGER NOT NULL, 
	document VARCHAR NOT NULL, 
	saved FLOAT NOT NULL, 
	published FLOAT, 
	published_by VARCHAR, 
	PRIMARY KEY (flow_id, version)
);
CREATE TABLE visit_turns (
	visit_id VARCHAR NOT NULL, 
	number INTEGER NOT NULL, 
	flow_id VARCHAR NOT NULL, 
	input VARCHAR NOT NULL, 
	idempotency_key VARCHAR, 
	status VARCHAR NOT NULL, 
	run_id VARCHAR, 
	rating VARCHAR, 
	created FLOAT NOT NULL, 
	PRIMARY KEY (visit_id, number), 
	FOREIGN KEY(visit_id) REFERENCES visits (id)
);
CREATE TABLE visits (
	id VARCHAR NOT NULL, 
	key_digest VARCHAR NOT NULL, 
	flow_id VARCHAR NOT NULL, 
	token VARCHAR NOT NULL, 
	turns INTEGER NOT NULL, 
	run_id VARCHAR, 
	revision INTEGER NOT NULL, 
	updated FLOAT NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE wayline_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT wayline_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "wayline_version" VALUES('0019');
CREATE INDEX ix_runs_created ON runs (created);
CREATE INDEX runs_by_flow ON runs (flow_id, created);
CREATE INDEX runs_by_thread ON runs (thread_scope, thread, created);
CREATE INDEX ix_runs_wakes ON runs (wakes);
CREATE INDEX interrupts_by_status ON interrupts (status, created);
CREATE INDEX ix_interrupts_run_id ON interrupts (run_id);
CREATE INDEX ix_interrupts_expires ON interrupts (expires);
CREATE INDEX runs_by_status ON runs (status, created);
CREATE UNIQUE INDEX one_run_per_row ON runs (batch_id, batch_row);
CREATE INDEX ix_batches_status ON batches (status);
CREATE INDEX ix_batches_flow_id ON batches (flow_id);
CREATE INDEX ix_interrupts_decided ON interrupts (decided);
CREATE INDEX ix_tokens_holder ON tokens (holder);
CREATE INDEX ix_logins_time ON logins (time);
CREATE INDEX ix_triggers_due ON triggers (due);
CREATE INDEX ix_triggers_flow_id ON triggers (flow_id);
CREATE INDEX ix_deliveries_due ON deliveries (due);
CREATE INDEX deliveries_by_channel ON deliveries (channel, created);
CREATE INDEX passages_by_document ON passages (collection, source);
CREATE INDEX ix_file_grants_file_id ON file_grants (file_id);
CREATE INDEX ix_file_grants_expires ON file_grants (expires);
CREATE INDEX documents_by_revision ON documents (collection, revision);
CREATE INDEX documents_by_digest ON documents (collection, digest);
CREATE INDEX ix_group_members_account ON group_members (account);
CREATE INDEX ix_grants_member ON grants (member);
CREATE INDEX ix_project_flows_project ON project_flows (project);
CREATE INDEX ix_invitation_links_run_id ON invitation_links (run_id);
CREATE INDEX ix_announcements_due ON announcements (due);
CREATE INDEX ix_deliveries_interrupt_id ON deliveries (interrupt_id);
CREATE UNIQUE INDEX ix_shares_token ON shares (token);
CREATE UNIQUE INDEX ix_visits_key_digest ON visits (key_digest);
CREATE INDEX ix_visits_updated ON visits (updated);
CREATE INDEX ix_visit_turns_run_id ON visit_turns (run_id);
CREATE INDEX visit_turns_by_rating ON visit_turns (flow_id, rating);
CREATE INDEX ix_visit_turns_status ON visit_turns (status);
CREATE INDEX ix_identities_account ON identities (account);
CREATE INDEX ix_sign_ons_expires ON sign_ons (expires);
CREATE INDEX queued_runs ON runs (flow_id, throttled, queued) WHERE queued IS NOT NULL;
CREATE UNIQUE INDEX one_row_per_source ON dataset_rows (dataset_id, source);
CREATE INDEX runs_for_totals ON runs (created, status, tokens, cost, flow_id, unsaved_name, origin) WHERE status <> 'running';
CREATE INDEX runs_for_failures ON runs (status, created, failed_node, cause, replaced_by, flow_id, unsaved_name, origin) WHERE status = 'failed';
CREATE INDEX runs_of_evaluations ON runs (created) WHERE origin = 'evaluation';
CREATE INDEX ix_evaluations_request_key ON evaluations (request_key);
CREATE INDEX ix_evaluations_status ON evaluations (status);
CREATE INDEX ix_evaluations_flow_id ON evaluations (flow_id);
CREATE INDEX ix_evaluation_variants_digest ON evaluation_variants (digest);
CREATE INDEX ix_flows_updated ON flows (updated);
CREATE INDEX listed_runs ON runs (flow_id, created) WHERE NOT rehearsal AND coalesce(origin, '') <> 'evaluation';
COMMIT;
