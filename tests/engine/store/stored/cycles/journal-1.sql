BEGIN TRANSACTION;
CREATE TABLE audit (
	id INTEGER NOT NULL, 
	time FLOAT NOT NULL, 
	who VARCHAR NOT NULL, 
	action VARCHAR NOT NULL, 
	subject VARCHAR NOT NULL, 
	detail VARCHAR NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "audit" VALUES(1,1.79831344093584823608e+09,'someone','approved','legal of An earlier yes is held, in run 4d62a689e7957eb0','');
INSERT INTO "audit" VALUES(2,1.79831344102406501771e+09,'someone','rejected','finance of An earlier yes is held, in run 4d62a689e7957eb0','second');
INSERT INTO "audit" VALUES(3,1.7983134411016521454e+09,'someone','approved','legal of An earlier yes was used, in run add1f1bd9244dd54','');
INSERT INTO "audit" VALUES(4,1.79831344113709020609e+09,'someone','rejected','finance of An earlier yes was used, in run add1f1bd9244dd54','second');
INSERT INTO "audit" VALUES(5,1.79831344119356799121e+09,'someone','approved','finance of An earlier yes was used, in run add1f1bd9244dd54','');
INSERT INTO "audit" VALUES(6,1.79831344122589206692e+09,'someone','rejected','legal of An earlier yes was used, in run add1f1bd9244dd54','third');
INSERT INTO "audit" VALUES(7,1.79831344130785417559e+09,'someone','approved','a of A back edge stood in, in run 4927abbed8c6b495','');
INSERT INTO "audit" VALUES(8,1.79831344134325432776e+09,'someone','approved','b of A back edge stood in, in run 4927abbed8c6b495','');
INSERT INTO "audit" VALUES(9,1.79831344138441514973e+09,'someone','rejected','again of A back edge stood in, in run 4927abbed8c6b495','no');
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
CREATE TABLE channels (
	name VARCHAR NOT NULL, 
	kind VARCHAR NOT NULL, 
	sealed VARCHAR NOT NULL, 
	on_waiting BOOLEAN NOT NULL, 
	on_failure BOOLEAN NOT NULL, 
	PRIMARY KEY (name)
);
CREATE TABLE collections (
	name VARCHAR NOT NULL, 
	embedding_model VARCHAR, 
	PRIMARY KEY (name)
);
CREATE TABLE connections (
	model VARCHAR NOT NULL, 
	provider VARCHAR NOT NULL, 
	address VARCHAR NOT NULL, 
	sealed_key VARCHAR, 
	chosen FLOAT NOT NULL, 
	PRIMARY KEY (model)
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
	error VARCHAR, 
	PRIMARY KEY (id)
);
CREATE TABLE events (
	run_id VARCHAR NOT NULL, 
	seq INTEGER NOT NULL, 
	body VARCHAR NOT NULL, 
	PRIMARY KEY (run_id, seq), 
	FOREIGN KEY(run_id) REFERENCES runs (id)
);
INSERT INTO "events" VALUES('4d62a689e7957eb0',1,'{"type": "workflow_start","time":1798313440.889,"rehearsal":false,"input":"first","state":{}}');
INSERT INTO "events" VALUES('4d62a689e7957eb0',2,'{"type": "node_start","time":1798313440.89,"node":"draft","path":"draft#1","kind":"template","input":"first"}');
INSERT INTO "events" VALUES('4d62a689e7957eb0',3,'{"type": "node_end","time":1798313440.89,"node":"draft","path":"draft#1","port":"out","output":"first"}');
INSERT INTO "events" VALUES('4d62a689e7957eb0',4,'{"type": "node_start","time":1798313440.89,"node":"legal","path":"legal#1","kind":"approval","input":"first"}');
INSERT INTO "events" VALUES('4d62a689e7957eb0',5,'{"type": "interrupt","time":1798313440.89,"node":"legal","path":"legal#1","id":"6c39b7eec544f5e2","kind":"approval","message":"Approve this?","value":"first","editable":true}');
INSERT INTO "events" VALUES('4d62a689e7957eb0',6,'{"type": "node_start","time":1798313440.891,"node":"finance","path":"finance#1","kind":"approval","input":"first"}');
INSERT INTO "events" VALUES('4d62a689e7957eb0',7,'{"type": "interrupt","time":1798313440.891,"node":"finance","path":"finance#1","id":"1e8e369b5354da33","kind":"approval","message":"Approve this?","value":"first","editable":true}');
INSERT INTO "events" VALUES('4d62a689e7957eb0',8,'{"type": "workflow_end","time":1798313440.891,"status":"paused","output":null,"error":null,"steps":1}');
INSERT INTO "events" VALUES('4d62a689e7957eb0',9,'{"type": "workflow_start","time":1798313440.989,"rehearsal":false}');
INSERT INTO "events" VALUES('4d62a689e7957eb0',10,'{"type": "decision","time":1798313440.993,"node":"legal","path":"legal#1","id":"6c39b7eec544f5e2","decision":"approve","comment":"","by":"someone","at":1798313440.933}');
INSERT INTO "events" VALUES('4d62a689e7957eb0',11,'{"type": "node_end","time":1798313440.993,"node":"legal","path":"legal#1","port":"approved","output":"first"}');
INSERT INTO "events" VALUES('4d62a689e7957eb0',12,'{"type": "node_start","time":1798313440.993,"node":"stamp","path":"stamp#1","kind":"template","input":"first"}');
INSERT INTO "events" VALUES('4d62a689e7957eb0',13,'{"type": "node_end","time":1798313440.994,"node":"stamp","path":"stamp#1","port":"out","output":"stamp(first)"}');
INSERT INTO "events" VALUES('4d62a689e7957eb0',14,'{"type": "workflow_end","time":1798313440.994,"status":"paused","output":null,"error":null,"steps":3}');
INSERT INTO "events" VALUES('4d62a689e7957eb0',15,'{"type": "workflow_start","time":1798313441.039,"rehearsal":false}');
INSERT INTO "events" VALUES('4d62a689e7957eb0',16,'{"type": "decision","time":1798313441.046,"node":"finance","path":"finance#1","id":"1e8e369b5354da33","decision":"reject","comment":"second","by":"someone","at":1798313441.01}');
INSERT INTO "events" VALUES('4d62a689e7957eb0',17,'{"type": "node_end","time":1798313441.046,"node":"finance","path":"finance#1","port":"rejected","output":{"value":"first","comment":"second"},"rejected_by":"finance"}');
INSERT INTO "events" VALUES('4d62a689e7957eb0',18,'{"type": "node_start","time":1798313441.046,"node":"draft","path":"draft#2","kind":"template","input":{"value":"first","comment":"second"}}');
INSERT INTO "events" VALUES('4d62a689e7957eb0',19,'{"type": "node_end","time":1798313441.046,"node":"draft","path":"draft#2","port":"out","output":"second"}');
INSERT INTO "events" VALUES('4d62a689e7957eb0',20,'{"type": "node_start","time":1798313441.046,"node":"legal","path":"legal#2","kind":"approval","input":"second"}');
INSERT INTO "events" VALUES('4d62a689e7957eb0',21,'{"type": "interrupt","time":1798313441.046,"node":"legal","path":"legal#2","id":"1f399d8ad36651ac","kind":"approval","message":"Approve this?","value":"second","editable":true}');
INSERT INTO "events" VALUES('4d62a689e7957eb0',22,'{"type": "node_start","time":1798313441.047,"node":"finance","path":"finance#2","kind":"approval","input":"second"}');
INSERT INTO "events" VALUES('4d62a689e7957eb0',23,'{"type": "interrupt","time":1798313441.047,"node":"finance","path":"finance#2","id":"15d3ed05d3122bc3","kind":"approval","message":"Approve this?","value":"second","editable":true}');
INSERT INTO "events" VALUES('4d62a689e7957eb0',24,'{"type": "workflow_end","time":1798313441.047,"status":"paused","output":null,"error":null,"steps":5}');
INSERT INTO "events" VALUES('add1f1bd9244dd54',1,'{"type": "workflow_start","time":1798313441.073,"rehearsal":false,"input":"first","state":{}}');
INSERT INTO "events" VALUES('add1f1bd9244dd54',2,'{"type": "node_start","time":1798313441.073,"node":"draft","path":"draft#1","kind":"template","input":"first"}');
INSERT INTO "events" VALUES('add1f1bd9244dd54',3,'{"type": "node_end","time":1798313441.074,"node":"draft","path":"draft#1","port":"out","output":"first"}');
INSERT INTO "events" VALUES('add1f1bd9244dd54',4,'{"type": "node_start","time":1798313441.074,"node":"legal","path":"legal#1","kind":"approval","input":"first"}');
INSERT INTO "events" VALUES('add1f1bd9244dd54',5,'{"type": "interrupt","time":1798313441.074,"node":"legal","path":"legal#1","id":"f35edbd082b8b459","kind":"approval","message":"Approve this?","value":"first","editable":true}');
INSERT INTO "events" VALUES('add1f1bd9244dd54',6,'{"type": "node_start","time":1798313441.074,"node":"finance","path":"finance#1","kind":"approval","input":"first"}');
INSERT INTO "events" VALUES('add1f1bd9244dd54',7,'{"type": "interrupt","time":1798313441.074,"node":"finance","path":"finance#1","id":"90df60defa2c0dd8","kind":"approval","message":"Approve this?","value":"first","editable":true}');
INSERT INTO "events" VALUES('add1f1bd9244dd54',8,'{"type": "workflow_end","time":1798313441.074,"status":"paused","output":null,"error":null,"steps":1}');
INSERT INTO "events" VALUES('add1f1bd9244dd54',9,'{"type": "workflow_start","time":1798313441.115,"rehearsal":false}');
INSERT INTO "events" VALUES('add1f1bd9244dd54',10,'{"type": "decision","time":1798313441.116,"node":"legal","path":"legal#1","id":"f35edbd082b8b459","decision":"approve","comment":"","by":"someone","at":1798313441.101}');
INSERT INTO "events" VALUES('add1f1bd9244dd54',11,'{"type": "node_end","time":1798313441.116,"node":"legal","path":"legal#1","port":"approved","output":"first"}');
INSERT INTO "events" VALUES('add1f1bd9244dd54',12,'{"type": "node_start","time":1798313441.117,"node":"stamp","path":"stamp#1","kind":"template","input":"first"}');
INSERT INTO "events" VALUES('add1f1bd9244dd54',13,'{"type": "node_end","time":1798313441.117,"node":"stamp","path":"stamp#1","port":"out","output":"stamp(first)"}');
INSERT INTO "events" VALUES('add1f1bd9244dd54',14,'{"type": "workflow_end","time":1798313441.117,"status":"paused","output":null,"error":null,"steps":3}');
INSERT INTO "events" VALUES('add1f1bd9244dd54',15,'{"type": "workflow_start","time":1798313441.169,"rehearsal":false}');
INSERT INTO "events" VALUES('add1f1bd9244dd54',16,'{"type": "decision","time":1798313441.172,"node":"finance","path":"finance#1","id":"90df60defa2c0dd8","decision":"reject","comment":"second","by":"someone","at":1798313441.136}');
INSERT INTO "events" VALUES('add1f1bd9244dd54',17,'{"type": "node_end","time":1798313441.173,"node":"finance","path":"finance#1","port":"rejected","output":{"value":"first","comment":"second"},"rejected_by":"finance"}');
INSERT INTO "events" VALUES('add1f1bd9244dd54',18,'{"type": "node_start","time":1798313441.173,"node":"draft","path":"draft#2","kind":"template","input":{"value":"first","comment":"second"}}');
INSERT INTO "events" VALUES('add1f1bd9244dd54',19,'{"type": "node_end","time":1798313441.173,"node":"draft","path":"draft#2","port":"out","output":"second"}');
INSERT INTO "events" VALUES('add1f1bd9244dd54',20,'{"type": "node_start","time":1798313441.173,"node":"legal","path":"legal#2","kind":"approval","input":"second"}');
INSERT INTO "events" VALUES('add1f1bd9244dd54',21,'{"type": "interrupt","time":1798313441.173,"node":"legal","path":"legal#2","id":"9409ec09bb7c0b02","kind":"approval","message":"Approve this?","value":"second","editable":true}');
INSERT INTO "events" VALUES('add1f1bd9244dd54',22,'{"type": "node_start","time":1798313441.173,"node":"finance","path":"finance#2","kind":"approval","input":"second"}');
INSERT INTO "events" VALUES('add1f1bd9244dd54',23,'{"type": "interrupt","time":1798313441.173,"node":"finance","path":"finance#2","id":"20ce932dd7303a39","kind":"approval","message":"Approve this?","value":"second","editable":true}');
INSERT INTO "events" VALUES('add1f1bd9244dd54',24,'{"type": "workflow_end","time":1798313441.173,"status":"paused","output":null,"error":null,"steps":5}');
INSERT INTO "events" VALUES('add1f1bd9244dd54',25,'{"type": "workflow_start","time":1798313441.205,"rehearsal":false}');
INSERT INTO "events" VALUES('add1f1bd9244dd54',26,'{"type": "decision","time":1798313441.207,"node":"finance","path":"finance#2","id":"20ce932dd7303a39","decision":"approve","comment":"","by":"someone","at":1798313441.189}');
INSERT INTO "events" VALUES('add1f1bd9244dd54',27,'{"type": "node_end","time":1798313441.207,"node":"finance","path":"finance#2","port":"approved","output":"second"}');
INSERT INTO "events" VALUES('add1f1bd9244dd54',28,'{"type": "workflow_end","time":1798313441.208,"status":"paused","output":null,"error":null,"steps":6}');
INSERT INTO "events" VALUES('add1f1bd9244dd54',29,'{"type": "workflow_start","time":1798313441.238,"rehearsal":false}');
INSERT INTO "events" VALUES('add1f1bd9244dd54',30,'{"type": "decision","time":1798313441.24,"node":"legal","path":"legal#2","id":"9409ec09bb7c0b02","decision":"reject","comment":"third","by":"someone","at":1798313441.222}');
INSERT INTO "events" VALUES('add1f1bd9244dd54',31,'{"type": "node_end","time":1798313441.24,"node":"legal","path":"legal#2","port":"rejected","output":{"value":"second","comment":"third"},"rejected_by":"legal"}');
INSERT INTO "events" VALUES('add1f1bd9244dd54',32,'{"type": "node_start","time":1798313441.24,"node":"pay","path":"pay#1","kind":"template","input":{"stamp":"stamp(first)","finance":"second"}}');
INSERT INTO "events" VALUES('add1f1bd9244dd54',33,'{"type": "node_end","time":1798313441.241,"node":"pay","path":"pay#1","port":"out","output":"pay({\"stamp\": \"stamp(first)\", \"finance\": \"second\"})"}');
INSERT INTO "events" VALUES('add1f1bd9244dd54',34,'{"type": "node_start","time":1798313441.241,"node":"last","path":"last#1","kind":"approval","input":"pay({\"stamp\": \"stamp(first)\", \"finance\": \"second\"})"}');
INSERT INTO "events" VALUES('add1f1bd9244dd54',35,'{"type": "interrupt","time":1798313441.241,"node":"last","path":"last#1","id":"4122e01c30223839","kind":"approval","message":"Approve this?","value":"pay({\"stamp\": \"stamp(first)\", \"finance\": \"second\"})","editable":true}');
INSERT INTO "events" VALUES('add1f1bd9244dd54',36,'{"type": "workflow_end","time":1798313441.244,"status":"paused","output":null,"error":null,"steps":8}');
INSERT INTO "events" VALUES('4927abbed8c6b495',1,'{"type": "workflow_start","time":1798313441.272,"rehearsal":false,"input":"x","state":{}}');
INSERT INTO "events" VALUES('4927abbed8c6b495',2,'{"type": "node_start","time":1798313441.274,"node":"a","path":"a#1","kind":"approval","input":"x"}');
INSERT INTO "events" VALUES('4927abbed8c6b495',3,'{"type": "interrupt","time":1798313441.274,"node":"a","path":"a#1","id":"32751daa1a6fe9a2","kind":"approval","message":"Approve this?","value":"x","editable":true}');
INSERT INTO "events" VALUES('4927abbed8c6b495',4,'{"type": "node_start","time":1798313441.274,"node":"b","path":"b#1","kind":"approval","input":"x"}');
INSERT INTO "events" VALUES('4927abbed8c6b495',5,'{"type": "interrupt","time":1798313441.274,"node":"b","path":"b#1","id":"5b01fc973598282b","kind":"approval","message":"Approve this?","value":"x","editable":true}');
INSERT INTO "events" VALUES('4927abbed8c6b495',6,'{"type": "workflow_end","time":1798313441.274,"status":"paused","output":null,"error":null,"steps":0}');
INSERT INTO "events" VALUES('4927abbed8c6b495',7,'{"type": "workflow_start","time":1798313441.322,"rehearsal":false}');
INSERT INTO "events" VALUES('4927abbed8c6b495',8,'{"type": "decision","time":1798313441.326,"node":"a","path":"a#1","id":"32751daa1a6fe9a2","decision":"approve","comment":"","by":"someone","at":1798313441.307}');
INSERT INTO "events" VALUES('4927abbed8c6b495',9,'{"type": "node_end","time":1798313441.326,"node":"a","path":"a#1","port":"approved","output":"x"}');
INSERT INTO "events" VALUES('4927abbed8c6b495',10,'{"type": "workflow_end","time":1798313441.327,"status":"paused","output":null,"error":null,"steps":1}');
INSERT INTO "events" VALUES('4927abbed8c6b495',11,'{"type": "workflow_start","time":1798313441.362,"rehearsal":false}');
INSERT INTO "events" VALUES('4927abbed8c6b495',12,'{"type": "decision","time":1798313441.369,"node":"b","path":"b#1","id":"5b01fc973598282b","decision":"approve","comment":"","by":"someone","at":1798313441.342}');
INSERT INTO "events" VALUES('4927abbed8c6b495',13,'{"type": "node_end","time":1798313441.369,"node":"b","path":"b#1","port":"approved","output":"x"}');
INSERT INTO "events" VALUES('4927abbed8c6b495',14,'{"type": "node_start","time":1798313441.369,"node":"pay","path":"pay#1","kind":"template","input":{"a":"x","b":"x"}}');
INSERT INTO "events" VALUES('4927abbed8c6b495',15,'{"type": "node_end","time":1798313441.369,"node":"pay","path":"pay#1","port":"out","output":"pay({\"a\": \"x\", \"b\": \"x\"})"}');
INSERT INTO "events" VALUES('4927abbed8c6b495',16,'{"type": "node_start","time":1798313441.369,"node":"again","path":"again#1","kind":"approval","input":"pay({\"a\": \"x\", \"b\": \"x\"})"}');
INSERT INTO "events" VALUES('4927abbed8c6b495',17,'{"type": "interrupt","time":1798313441.369,"node":"again","path":"again#1","id":"34f1d4b8fa9068cf","kind":"approval","message":"Approve this?","value":"pay({\"a\": \"x\", \"b\": \"x\"})","editable":true}');
INSERT INTO "events" VALUES('4927abbed8c6b495',18,'{"type": "workflow_end","time":1798313441.369,"status":"paused","output":null,"error":null,"steps":3}');
INSERT INTO "events" VALUES('4927abbed8c6b495',19,'{"type": "workflow_start","time":1798313441.403,"rehearsal":false}');
INSERT INTO "events" VALUES('4927abbed8c6b495',20,'{"type": "decision","time":1798313441.409,"node":"again","path":"again#1","id":"34f1d4b8fa9068cf","decision":"reject","comment":"no","by":"someone","at":1798313441.384}');
INSERT INTO "events" VALUES('4927abbed8c6b495',21,'{"type": "node_end","time":1798313441.409,"node":"again","path":"again#1","port":"rejected","output":{"value":"pay({\"a\": \"x\", \"b\": \"x\"})","comment":"no"},"rejected_by":"again"}');
INSERT INTO "events" VALUES('4927abbed8c6b495',22,'{"type": "node_start","time":1798313441.409,"node":"pay","path":"pay#2","kind":"template","input":{"value":"pay({\"a\": \"x\", \"b\": \"x\"})","comment":"no"}}');
INSERT INTO "events" VALUES('4927abbed8c6b495',23,'{"type": "node_end","time":1798313441.41,"node":"pay","path":"pay#2","port":"out","output":"pay({\"value\": \"pay({\\\"a\\\": \\\"x\\\", \\\"b\\\": \\\"x\\\"})\", \"comment\": \"no\"})"}');
INSERT INTO "events" VALUES('4927abbed8c6b495',24,'{"type": "node_start","time":1798313441.41,"node":"again","path":"again#2","kind":"approval","input":"pay({\"value\": \"pay({\\\"a\\\": \\\"x\\\", \\\"b\\\": \\\"x\\\"})\", \"comment\": \"no\"})"}');
INSERT INTO "events" VALUES('4927abbed8c6b495',25,'{"type": "interrupt","time":1798313441.41,"node":"again","path":"again#2","id":"2bccf9f7eb5cd2cc","kind":"approval","message":"Approve this?","value":"pay({\"value\": \"pay({\\\"a\\\": \\\"x\\\", \\\"b\\\": \\\"x\\\"})\", \"comment\": \"no\"})","editable":true}');
INSERT INTO "events" VALUES('4927abbed8c6b495',26,'{"type": "workflow_end","time":1798313441.41,"status":"paused","output":null,"error":null,"steps":5}');
CREATE TABLE flows (
	id VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	document VARCHAR NOT NULL, 
	version INTEGER NOT NULL, 
	created FLOAT NOT NULL, 
	updated FLOAT NOT NULL, published INTEGER, stamp VARCHAR, 
	PRIMARY KEY (id)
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
	created FLOAT NOT NULL, decided FLOAT, 
	PRIMARY KEY (id), 
	FOREIGN KEY(run_id) REFERENCES runs (id)
);
INSERT INTO "interrupts" VALUES('6c39b7eec544f5e2','4d62a689e7957eb0','legal#1',5,'{"type": "interrupt", "time": 1798313440.89, "node": "legal", "path": "legal#1", "id": "6c39b7eec544f5e2", "kind": "approval", "message": "Approve this?", "value": "first", "editable": true}','applied','{"decision": "approve", "comment": "", "by": "someone", "at": 1798313440.933}',NULL,1798313440.89,1798313440.933);
INSERT INTO "interrupts" VALUES('1e8e369b5354da33','4d62a689e7957eb0','finance#1',7,'{"type": "interrupt", "time": 1798313440.891, "node": "finance", "path": "finance#1", "id": "1e8e369b5354da33", "kind": "approval", "message": "Approve this?", "value": "first", "editable": true}','applied','{"decision": "reject", "comment": "second", "by": "someone", "at": 1798313441.01}',NULL,1798313440.891,1798313441.01);
INSERT INTO "interrupts" VALUES('1f399d8ad36651ac','4d62a689e7957eb0','legal#2',21,'{"type": "interrupt", "time": 1798313441.046, "node": "legal", "path": "legal#2", "id": "1f399d8ad36651ac", "kind": "approval", "message": "Approve this?", "value": "second", "editable": true}','open',NULL,NULL,1798313441.046,NULL);
INSERT INTO "interrupts" VALUES('15d3ed05d3122bc3','4d62a689e7957eb0','finance#2',23,'{"type": "interrupt", "time": 1798313441.047, "node": "finance", "path": "finance#2", "id": "15d3ed05d3122bc3", "kind": "approval", "message": "Approve this?", "value": "second", "editable": true}','open',NULL,NULL,1798313441.047,NULL);
INSERT INTO "interrupts" VALUES('f35edbd082b8b459','add1f1bd9244dd54','legal#1',5,'{"type": "interrupt", "time": 1798313441.074, "node": "legal", "path": "legal#1", "id": "f35edbd082b8b459", "kind": "approval", "message": "Approve this?", "value": "first", "editable": true}','applied','{"decision": "approve", "comment": "", "by": "someone", "at": 1798313441.101}',NULL,1798313441.074,1798313441.101);
INSERT INTO "interrupts" VALUES('90df60defa2c0dd8','add1f1bd9244dd54','finance#1',7,'{"type": "interrupt", "time": 1798313441.074, "node": "finance", "path": "finance#1", "id": "90df60defa2c0dd8", "kind": "approval", "message": "Approve this?", "value": "first", "editable": true}','applied','{"decision": "reject", "comment": "second", "by": "someone", "at": 1798313441.136}',NULL,1798313441.074,1798313441.136);
INSERT INTO "interrupts" VALUES('9409ec09bb7c0b02','add1f1bd9244dd54','legal#2',21,'{"type": "interrupt", "time": 1798313441.173, "node": "legal", "path": "legal#2", "id": "9409ec09bb7c0b02", "kind": "approval", "message": "Approve this?", "value": "second", "editable": true}','applied','{"decision": "reject", "comment": "third", "by": "someone", "at": 1798313441.222}',NULL,1798313441.173,1798313441.222);
INSERT INTO "interrupts" VALUES('20ce932dd7303a39','add1f1bd9244dd54','finance#2',23,'{"type": "interrupt", "time": 1798313441.173, "node": "finance", "path": "finance#2", "id": "20ce932dd7303a39", "kind": "approval", "message": "Approve this?", "value": "second", "editable": true}','applied','{"decision": "approve", "comment": "", "by": "someone", "at": 1798313441.189}',NULL,1798313441.173,1798313441.189);
INSERT INTO "interrupts" VALUES('4122e01c30223839','add1f1bd9244dd54','last#1',35,'{"type": "interrupt", "time": 1798313441.241, "node": "last", "path": "last#1", "id": "4122e01c30223839", "kind": "approval", "message": "Approve this?", "value": "pay({\"stamp\": \"stamp(first)\", \"finance\": \"second\"})", "editable": true}','open',NULL,NULL,1798313441.241,NULL);
INSERT INTO "interrupts" VALUES('32751daa1a6fe9a2','4927abbed8c6b495','a#1',3,'{"type": "interrupt", "time": 1798313441.274, "node": "a", "path": "a#1", "id": "32751daa1a6fe9a2", "kind": "approval", "message": "Approve this?", "value": "x", "editable": true}','applied','{"decision": "approve", "comment": "", "by": "someone", "at": 1798313441.307}',NULL,1798313441.274,1798313441.307);
INSERT INTO "interrupts" VALUES('5b01fc973598282b','4927abbed8c6b495','b#1',5,'{"type": "interrupt", "time": 1798313441.274, "node": "b", "path": "b#1", "id": "5b01fc973598282b", "kind": "approval", "message": "Approve this?", "value": "x", "editable": true}','applied','{"decision": "approve", "comment": "", "by": "someone", "at": 1798313441.342}',NULL,1798313441.274,1798313441.342);
INSERT INTO "interrupts" VALUES('34f1d4b8fa9068cf','4927abbed8c6b495','again#1',17,'{"type": "interrupt", "time": 1798313441.369, "node": "again", "path": "again#1", "id": "34f1d4b8fa9068cf", "kind": "approval", "message": "Approve this?", "value": "pay({\"a\": \"x\", \"b\": \"x\"})", "editable": true}','applied','{"decision": "reject", "comment": "no", "by": "someone", "at": 1798313441.384}',NULL,1798313441.369,1798313441.384);
INSERT INTO "interrupts" VALUES('2bccf9f7eb5cd2cc','4927abbed8c6b495','again#2',25,'{"type": "interrupt", "time": 1798313441.41, "node": "again", "path": "again#2", "id": "2bccf9f7eb5cd2cc", "kind": "approval", "message": "Approve this?", "value": "pay({\"value\": \"pay({\\\"a\\\": \\\"x\\\", \\\"b\\\": \\\"x\\\"})\", \"comment\": \"no\"})", "editable": true}','open',NULL,NULL,1798313441.41,NULL);
CREATE TABLE logins (
	id INTEGER NOT NULL, 
	name VARCHAR NOT NULL, 
	address VARCHAR NOT NULL, 
	time FLOAT NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE passages (
	id INTEGER NOT NULL, 
	collection VARCHAR NOT NULL, 
	source VARCHAR NOT NULL, 
	page INTEGER, 
	text VARCHAR NOT NULL, 
	vector BLOB, 
	PRIMARY KEY (id)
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
	lease_until FLOAT NOT NULL, origin VARCHAR, started_by VARCHAR, forked_from VARCHAR, batch_id VARCHAR, batch_row INTEGER, 
	PRIMARY KEY (id), 
	CONSTRAINT one_run_per_key UNIQUE (flow_id, idempotency_key), 
	FOREIGN KEY(snapshot) REFERENCES snapshots (digest)
);
INSERT INTO "runs" VALUES('4d62a689e7957eb0',NULL,'An earlier yes is held','172a9e17cb0eea423bb9678fdaa4c059628da161418bccadfe73a4777766b231',1,NULL,NULL,'{"tools": [], "kinds": ["approval", "template"]}','"first"',NULL,0,NULL,1.79831344088390636445e+09,'paused','null','null','{}',0,0.0,'[]',NULL,0,NULL,3,1.7983134710299773216e+09,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "runs" VALUES('add1f1bd9244dd54',NULL,'An earlier yes was used','3fabd51b69a1777f095c8c1264b047b6c6802e942c1f86fad02322566ed7b55f',1,NULL,NULL,'{"tools": [], "kinds": ["approval", "template"]}','"first"',NULL,0,NULL,1.79831344107177376742e+09,'paused','null','null','{}',0,0.0,'[]',NULL,0,NULL,5,1.79831347123350119591e+09,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "runs" VALUES('4927abbed8c6b495',NULL,'A back edge stood in','65b78bdb390abc0b73248bb846dce49bd8872a58f54e183f802f1cf11932f9dd',1,NULL,NULL,'{"tools": [], "kinds": ["approval", "template"]}','"x"',NULL,0,NULL,1.79831344126499104501e+09,'paused','null','null','{}',0,0.0,'[]',NULL,0,NULL,4,1.79831347139442014691e+09,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE secrets (
	name VARCHAR NOT NULL, 
	origins VARCHAR NOT NULL, 
	header VARCHAR NOT NULL, 
	sealed VARCHAR NOT NULL, 
	PRIMARY KEY (name)
);
CREATE TABLE servers (
	name VARCHAR NOT NULL, 
	sealed VARCHAR NOT NULL, 
	PRIMARY KEY (name)
);
CREATE TABLE snapshots (
	digest VARCHAR NOT NULL, 
	document VARCHAR NOT NULL, 
	PRIMARY KEY (digest)
);
INSERT INTO "snapshots" VALUES('172a9e17cb0eea423bb9678fdaa4c059628da161418bccadfe73a4777766b231','{
  "format": 1,
  "name": "An earlier yes is held",
  "nodes": [
    {"id": "draft", "kind": "template", "template": "{{ input.comment | default(input) }}"},
    {"id": "legal", "kind": "approval"},
    {"id": "finance", "kind": "approval"},
    {"id": "pay", "kind": "template", "require": "all", "template": "pay({{ input }})"},
    {"id": "last", "kind": "approval"},
    {"id": "stamp", "kind": "template", "template": "stamp({{ input }})"}
  ],
  "edges": [
    {"from": "start", "to": "draft"},
    {"from": "draft", "to": "legal"},
    {"from": "legal", "port": "approved", "to": "stamp"},
    {"from": "stamp", "to": "pay"},
    {"from": "pay", "to": "last"},
    {"from": "last", "port": "approved", "to": "end"},
    {"from": "draft", "to": "finance"},
    {"from": "finance", "port": "approved", "to": "pay"},
    {"from": "legal", "port": "rejected", "to": "end"},
    {"from": "finance", "port": "rejected", "to": "draft"}
  ]
}
');
INSERT INTO "snapshots" VALUES('3fabd51b69a1777f095c8c1264b047b6c6802e942c1f86fad02322566ed7b55f','{
  "format": 1,
  "name": "An earlier yes was used",
  "nodes": [
    {"id": "draft", "kind": "template", "template": "{{ input.comment | default(input) }}"},
    {"id": "legal", "kind": "approval"},
    {"id": "finance", "kind": "approval"},
    {"id": "pay", "kind": "template", "require": "all", "template": "pay({{ input }})"},
    {"id": "last", "kind": "approval"},
    {"id": "stamp", "kind": "template", "template": "stamp({{ input }})"}
  ],
  "edges": [
    {"from": "start", "to": "draft"},
    {"from": "draft", "to": "legal"},
    {"from": "legal", "port": "approved", "to": "stamp"},
    {"from": "stamp", "to": "pay"},
    {"from": "pay", "to": "last"},
    {"from": "last", "port": "approved", "to": "end"},
    {"from": "draft", "to": "finance"},
    {"from": "finance", "port": "approved", "to": "pay"},
    {"from": "legal", "port": "rejected", "to": "end"},
    {"from": "finance", "port": "rejected", "to": "draft"}
  ]
}
');
INSERT INTO "snapshots" VALUES('65b78bdb390abc0b73248bb846dce49bd8872a58f54e183f802f1cf11932f9dd','{
  "format": 1,
  "name": "A back edge stood in",
  "nodes": [
    {"id": "a", "kind": "approval"},
    {"id": "b", "kind": "approval"},
    {"id": "pay", "kind": "template", "require": "all", "template": "pay({{ input }})"},
    {"id": "again", "kind": "approval"}
  ],
  "edges": [
    {"from": "start", "to": "a"},
    {"from": "a", "port": "approved", "to": "pay"},
    {"from": "pay", "to": "again"},
    {"from": "again", "port": "approved", "to": "end"},
    {"from": "start", "to": "b"},
    {"from": "b", "port": "approved", "to": "pay"},
    {"from": "again", "port": "rejected", "to": "pay"},
    {"from": "b", "port": "rejected", "to": "end"}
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
CREATE TABLE tokens (
	id VARCHAR NOT NULL, 
	digest VARCHAR NOT NULL, 
	holder VARCHAR NOT NULL, 
	label VARCHAR, 
	created FLOAT NOT NULL, 
	expires FLOAT, 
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
	created FLOAT NOT NULL, 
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
CREATE TABLE wayline_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT wayline_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "wayline_version" VALUES('0002');
CREATE INDEX runs_by_thread ON runs (thread_scope, thread, created);
CREATE INDEX runs_by_flow ON runs (flow_id, created);
CREATE INDEX ix_runs_wakes ON runs (wakes);
CREATE INDEX ix_runs_created ON runs (created);
CREATE INDEX ix_interrupts_run_id ON interrupts (run_id);
CREATE INDEX interrupts_by_status ON interrupts (status, created);
CREATE INDEX ix_interrupts_expires ON interrupts (expires);
CREATE INDEX ix_passages_collection ON passages (collection);
CREATE INDEX runs_by_status ON runs (status, created);
CREATE UNIQUE INDEX one_run_per_row ON runs (batch_id, batch_row);
CREATE INDEX ix_batches_status ON batches (status);
CREATE INDEX ix_batches_flow_id ON batches (flow_id);
CREATE INDEX ix_interrupts_decided ON interrupts (decided);
CREATE INDEX ix_tokens_holder ON tokens (holder);
CREATE INDEX ix_logins_time ON logins (time);
CREATE INDEX ix_triggers_due ON triggers (due);
CREATE INDEX ix_triggers_flow_id ON triggers (flow_id);
CREATE INDEX deliveries_by_channel ON deliveries (channel, created);
CREATE INDEX ix_deliveries_due ON deliveries (due);
CREATE VIRTUAL TABLE passage_words USING fts5(words, tokenize='porter unicode61');
COMMIT;
