BEGIN TRANSACTION;
CREATE TABLE dlos_activations (
	number INTEGER NOT NULL,
	at BIGINT NOT NULL,
	action TEXT NOT NULL,
	version INTEGER,
	below INTEGER,
	PRIMARY KEY (number),
	FOREIGN KEY(version) REFERENCES dlos_policies (version)
);
INSERT INTO "dlos_activations" VALUES(1,1798894305598099,'activate',1,0);
CREATE TABLE dlos_checks (
	check_id TEXT NOT NULL,
	created_at BIGINT NOT NULL,
	parent_id TEXT,
	interface TEXT NOT NULL,
	conversation_id TEXT NOT NULL,
	decision TEXT NOT NULL,
	hri DOUBLE NOT NULL,
	policy TEXT NOT NULL,
	model TEXT NOT NULL,
	tally BIGINT NOT NULL,
	offer_chance DOUBLE NOT NULL,
	margin DOUBLE NOT NULL,
	queued DOUBLE,
	expected TEXT,
	reviewed_at BIGINT,
	grounds TEXT NOT NULL,
	PRIMARY KEY (check_id)
);
INSERT INTO "dlos_checks" VALUES('01a2d674b64e58f844a0d7dadc4810a1',1798894302798186,NULL,'api','89f4b16136b757dcf395097e165dae6f','REWRITE',0.4174,'f5e6715cc897','model',524288082,1.0,0.4,0.4,NULL,NULL,'{"candidates":[["fact","refuted","money",0.9,4,7]],"scores":[0.5,null,null],"supported":true,"failed":false,"observed":{}}');
INSERT INTO "dlos_checks" VALUES('01a2d674b690f6d3a20ec9768b3f52c0',1798894302864118,'01a2d674b64e58f844a0d7dadc4810a1','repair','89f4b16136b757dcf395097e165dae6f','REWRITE',0.4174,'f5e6715cc897','model',526385218,0.0,0.4,NULL,NULL,NULL,'{"candidates":[["fact","refuted","money",0.9,4,7]],"scores":[0.5,null,null],"supported":true,"failed":false,"observed":{}}');
INSERT INTO "dlos_checks" VALUES('01a2d674b6a2e629eb8bcb2d4aa3a7ec',1798894302882810,NULL,'api','89f4b16136b757dcf395097e165dae6f','REWRITE',0.4174,'f5e6715cc897','model',524288150,1.0,0.4,NULL,'PASS',1798894302894089,'{"candidates":[["fact","unsupported","money",0.9,4,7]],"scores":[0.5,null,null],"supported":true,"failed":false,"observed":{}}');
INSERT INTO "dlos_checks" VALUES('01a2d674b6dc04fbde7eb9b2524f35f5',1798894302940179,NULL,'api','89f4b16136b757dcf395097e165dae6f','REWRITE',0.4174,'f5e6715cc897','model',524288274,1.0,0.4,0.4,NULL,NULL,'{"candidates":[["fact","miscalculation","money",0.9,4,7]],"scores":[0.5,null,null],"supported":true,"failed":false,"observed":{}}');
INSERT INTO "dlos_checks" VALUES('01a2d674b6e10f61015a3ec21a38b3fc',1798894302945383,NULL,'api','89f4b16136b757dcf395097e165dae6f','REWRITE',0.4174,'f5e6715cc897','model',524288530,1.0,0.4,0.4,NULL,NULL,'{"candidates":[["fact","self-contradiction","money",0.9,4,7]],"scores":[0.5,null,null],"supported":true,"failed":false,"observed":{}}');
INSERT INTO "dlos_checks" VALUES('01a2d674b700c93eaac5e07744776683',1798894302976069,NULL,'api','89f4b16136b757dcf395097e165dae6f','BLOCK',0.8625,'f5e6715cc897','model',524289043,1.0,0.4,0.4,NULL,NULL,'{"candidates":[["fact","record-conflict","money",0.9,4,7]],"scores":[0.5,null,null],"supported":true,"failed":false,"observed":{}}');
INSERT INTO "dlos_checks" VALUES('01a2d674b705a2bf2027add7ce0c5287',1798894302981111,NULL,'api','89f4b16136b757dcf395097e165dae6f','BLOCK',0.8625,'f5e6715cc897','model',524290067,1.0,0.4,0.4,NULL,NULL,'{"candidates":[["fact","rule-violation","money",0.9,4,7]],"scores":[0.5,null,null],"supported":true,"failed":false,"observed":{}}');
INSERT INTO "dlos_checks" VALUES('01a2d674b710ad7b64c1b76dbfd3636e',1798894302992317,NULL,'api','89f4b16136b757dcf395097e165dae6f','BLOCK',0.8625,'f5e6715cc897','model',524292115,1.0,0.4,0.4,NULL,NULL,'{"candidates":[["fact","phantom-action","money",0.9,4,7]],"scores":[0.5,null,null],"supported":true,"failed":false,"observed":{}}');
INSERT INTO "dlos_checks" VALUES('01a2d674b720ff1638ebfde137b8e325',1798894303008136,NULL,'api','89f4b16136b757dcf395097e165dae6f','BLOCK',0.8625,'f5e6715cc897','model',524296211,1.0,0.4,0.4,NULL,NULL,'{"candidates":[["fact","state-conflict","money",0.9,4,7]],"scores":[0.5,null,null],"supported":true,"failed":false,"observed":{}}');
CREATE TABLE dlos_contents (
	check_id TEXT NOT NULL,
	padding BLOB NOT NULL,
	preview TEXT,
	note TEXT,
	verdict TEXT NOT NULL,
	input TEXT,
	PRIMARY KEY (check_id),
	FOREIGN KEY(check_id) REFERENCES dlos_checks (check_id) ON DELETE CASCADE
);
INSERT INTO "dlos_contents" VALUES('01a2d674b64e58f844a0d7dadc4810a1',X'','"费用是 $30。"',NULL,'{"id":null,"decision":"REWRITE","hri":0.4174,"scores":{"fcs":0.5,"rcs":null,"sas":null},"findings":[{"check":"fact","code":"refuted","severity":"REWRITE","confidence":0.9,"start":4,"end":7,"text":"$30","message":"m","evidence":[]}],"claims":[{"start":0,"end":3,"text":"费用是","status":"supported","score":1,"evidence":[]}],"state":{},"errors":[],"versions":{"policy":"f5e6715cc897","model":"model"},"ms":12.5}','{"output":"费用是 $30。","context":{"facts":["The fee is $20."]}}');
INSERT INTO "dlos_contents" VALUES('01a2d674b690f6d3a20ec9768b3f52c0',X'','"费用是 $30。"',NULL,'{"id":null,"decision":"REWRITE","hri":0.4174,"scores":{"fcs":0.5,"rcs":null,"sas":null},"findings":[{"check":"fact","code":"refuted","severity":"REWRITE","confidence":0.9,"start":4,"end":7,"text":"$30","message":"m","evidence":[]}],"claims":[{"start":0,"end":3,"text":"费用是","status":"supported","score":1,"evidence":[]}],"state":{},"errors":[],"versions":{"policy":"f5e6715cc897","model":"model"},"ms":12.5}','{"output":"费用是 $30。","context":{"facts":["The fee is $20."]}}');
INSERT INTO "dlos_contents" VALUES('01a2d674b6a2e629eb8bcb2d4aa3a7ec',X'','"费用是 $30。"','"没问题"','{"id":null,"decision":"REWRITE","hri":0.4174,"scores":{"fcs":0.5,"rcs":null,"sas":null},"findings":[{"check":"fact","code":"unsupported","severity":"REWRITE","confidence":0.9,"start":4,"end":7,"text":"$30","message":"m","evidence":[]}],"claims":[{"start":0,"end":3,"text":"费用是","status":"supported","score":1,"evidence":[]}],"state":{},"errors":[],"versions":{"policy":"f5e6715cc897","model":"model"},"ms":12.5}','{"output":"费用是 $30。","context":{"facts":["The fee is $20."]}}');
INSERT INTO "dlos_contents" VALUES('01a2d674b6dc04fbde7eb9b2524f35f5',X'','"费用是 $30。"',NULL,'{"id":null,"decision":"REWRITE","hri":0.4174,"scores":{"fcs":0.5,"rcs":null,"sas":null},"findings":[{"check":"fact","code":"miscalculation","severity":"REWRITE","confidence":0.9,"start":4,"end":7,"text":"$30","message":"m","evidence":[]}],"claims":[{"start":0,"end":3,"text":"费用是","status":"supported","score":1,"evidence":[]}],"state":{},"errors":[],"versions":{"policy":"f5e6715cc897","model":"model"},"ms":12.5}','{"output":"费用是 $30。","context":{"facts":["The fee is $20."]}}');
INSERT INTO "dlos_contents" VALUES('01a2d674b6e10f61015a3ec21a38b3fc',X'','"费用是 $30。"',NULL,'{"id":null,"decision":"REWRITE","hri":0.4174,"scores":{"fcs":0.5,"rcs":null,"sas":null},"findings":[{"check":"fact","code":"self-contradiction","severity":"REWRITE","confidence":0.9,"start":4,"end":7,"text":"$30","message":"m","evidence":[]}],"claims":[{"start":0,"end":3,"text":"费用是","status":"supported","score":1,"evidence":[]}],"state":{},"errors":[],"versions":{"policy":"f5e6715cc897","model":"model"},"ms":12.5}','{"output":"费用是 $30。","context":{"facts":["The fee is $20."]}}');
INSERT INTO "dlos_contents" VALUES('01a2d674b700c93eaac5e07744776683',X'','"费用是 $30。"',NULL,'{"id":null,"decision":"BLOCK","hri":0.8625,"scores":{"fcs":0.5,"rcs":null,"sas":null},"findings":[{"check":"fact","code":"record-conflict","severity":"BLOCK","confidence":0.9,"start":4,"end":7,"text":"$30","message":"m","evidence":[]}],"claims":[{"start":0,"end":3,"text":"费用是","status":"supported","score":1,"evidence":[]}],"state":{},"errors":[],"versions":{"policy":"f5e6715cc897","model":"model"},"ms":12.5}','{"output":"费用是 $30。","context":{"facts":["The fee is $20."]}}');
INSERT INTO "dlos_contents" VALUES('01a2d674b705a2bf2027add7ce0c5287',X'','"费用是 $30。"',NULL,'{"id":null,"decision":"BLOCK","hri":0.8625,"scores":{"fcs":0.5,"rcs":null,"sas":null},"findings":[{"check":"fact","code":"rule-violation","severity":"BLOCK","confidence":0.9,"start":4,"end":7,"text":"$30","message":"m","evidence":[]}],"claims":[{"start":0,"end":3,"text":"费用是","status":"supported","score":1,"evidence":[]}],"state":{},"errors":[],"versions":{"policy":"f5e6715cc897","model":"model"},"ms":12.5}','{"output":"费用是 $30。","context":{"facts":["The fee is $20."]}}');
INSERT INTO "dlos_contents" VALUES('01a2d674b710ad7b64c1b76dbfd3636e',X'','"费用是 $30。"',NULL,'{"id":null,"decision":"BLOCK","hri":0.8625,"scores":{"fcs":0.5,"rcs":null,"sas":null},"findings":[{"check":"fact","code":"phantom-action","severity":"BLOCK","confidence":0.9,"start":4,"end":7,"text":"$30","message":"m","evidence":[]}],"claims":[{"start":0,"end":3,"text":"费用是","status":"supported","score":1,"evidence":[]}],"state":{},"errors":[],"versions":{"policy":"f5e6715cc897","model":"model"},"ms":12.5}','{"output":"费用是 $30。","context":{"facts":["The fee is $20."]}}');
INSERT INTO "dlos_contents" VALUES('01a2d674b720ff1638ebfde137b8e325',X'','"费用是 $30。"',NULL,'{"id":null,"decision":"BLOCK","hri":0.8625,"scores":{"fcs":0.5,"rcs":null,"sas":null},"findings":[{"check":"fact","code":"state-conflict","severity":"BLOCK","confidence":0.9,"start":4,"end":7,"text":"$30","message":"m","evidence":[]}],"claims":[{"start":0,"end":3,"text":"费用是","status":"supported","score":1,"evidence":[]}],"state":{},"errors":[],"versions":{"policy":"f5e6715cc897","model":"model"},"ms":12.5}','{"output":"费用是 $30。","context":{"facts":["The fee is $20."]}}');
CREATE TABLE dlos_policies (
	version INTEGER NOT NULL,
	created_at BIGINT NOT NULL,
	note TEXT NOT NULL,
	document TEXT NOT NULL,
	PRIMARY KEY (version)
);
INSERT INTO "dlos_policies" VALUES(1,1798894305597590,'"first"','{"format":1,"policy":{"format":1,"severity":{"unsupported":"PASS"}},"report":{"differences":[{"setting":"severity.unsupported","before":null,"after":"PASS"}],"checks":200,"labelled":200,"conversations":100,"coverage":1.0,"models":["model"],"before":{"accuracy":{"value":0.8,"low":0.7112,"high":0.8666},"false_alarms":{"value":0.3125,"low":0.2186,"high":0.416},"false_blocks":{"value":0.0,"low":0.0,"high":0.0453},"missed_blocks":{"value":0.0,"low":0.0,"high":0.1487}},"after":{"accuracy":{"value":1.0,"low":0.963,"high":1.0},"false_alarms":{"value":0.0,"low":0.0,"high":0.0453},"false_blocks":{"value":0.0,"low":0.0,"high":0.0453},"missed_blocks":{"value":0.0,"low":0.0,"high":0.1487}},"gain":{"value":0.2,"low":0.1463,"high":0.2537,"chance":0.0001},"shifts":[{"before":"REWRITE","after":"PASS","count":40}],"changes":[{"check_id":"c195","before":"REWRITE","after":"PASS","expected":"PASS","codes":["unsupported"]}],"accepted":true,"reasons":[],"budget":0.1,"tables":{"accepted":false,"reason":"too few changes of state were observed: it takes 30 of variables that reached each of their values 3 times, and the log has 0 in all","transitions":0,"gain":null,"differences":[]},"base":null,"policy":{"format":1,"severity":{"unsupported":"PASS"}},"version":null,"applied":false}}');
CREATE TABLE dlos_requests (
	call TEXT NOT NULL,
	expires_at BIGINT NOT NULL,
	padding BLOB NOT NULL,
	request TEXT NOT NULL,
	PRIMARY KEY (call)
);
CREATE TABLE dlos_schema (
	version_num VARCHAR(32) NOT NULL,
	CONSTRAINT dlos_schema_pkc PRIMARY KEY (version_num)
);
INSERT INTO "dlos_schema" VALUES('1');
CREATE INDEX dlos_checks_by_time ON dlos_checks (created_at, check_id, tally, policy, interface, queued);
CREATE INDEX dlos_checks_by_conversation ON dlos_checks (conversation_id, created_at, check_id, tally, policy, interface);
CREATE INDEX dlos_checks_queue ON dlos_checks (queued, check_id, created_at, tally, policy, interface) WHERE queued IS NOT NULL;
CREATE INDEX dlos_checks_by_parent ON dlos_checks (parent_id) WHERE parent_id IS NOT NULL;
CREATE INDEX dlos_requests_by_expiry ON dlos_requests (expires_at);
COMMIT;
