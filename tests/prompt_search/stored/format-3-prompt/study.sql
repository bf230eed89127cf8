BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('v3.2.0.a');
CREATE TABLE studies (
	study_id INTEGER NOT NULL, 
	study_name VARCHAR(512) NOT NULL, 
	PRIMARY KEY (study_id)
);
INSERT INTO "studies" VALUES(1,'prompt-search');
CREATE TABLE study_directions (
	study_direction_id INTEGER NOT NULL, 
	direction VARCHAR(8) NOT NULL, 
	study_id INTEGER NOT NULL, 
	objective INTEGER NOT NULL, 
	PRIMARY KEY (study_direction_id), 
	UNIQUE (study_id, objective), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
INSERT INTO "study_directions" VALUES(1,'MAXIMIZE',1,0);
CREATE TABLE study_system_attributes (
	study_system_attribute_id INTEGER NOT NULL, 
	study_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (study_system_attribute_id), 
	UNIQUE (study_id, "key"), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
CREATE TABLE study_user_attributes (
	study_user_attribute_id INTEGER NOT NULL, 
	study_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (study_user_attribute_id), 
	UNIQUE (study_id, "key"), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
INSERT INTO "study_user_attributes" VALUES(1,1,'format','3');
INSERT INTO "study_user_attributes" VALUES(2,1,'identity','{"the command": "optiprompt", "--base": "google/bert_uncased_L-2_H-128_A-2", "the base''s revision": "30b0a37ccaaa32f332884b96992754e246e48c5f", "--max-length": 512, "--data": "40 pairs with hash 4ddb6315396e", "--test-data": "none", "--seed": 0, "--template": "This sentence : \"[X]\" means [MASK].", "--readout": "mask", "the starting recipe''s hash": "f801ac4ba330", "--corpus": "16 texts with hash f1924f9da13b", "--second-template": null, "--denoising": "none", "--head": false, "--temperature": 0.05, "--sentence-tokens": 32, "--freeze-lm": true}');
INSERT INTO "study_user_attributes" VALUES(3,1,'--batch-size','8');
INSERT INTO "study_user_attributes" VALUES(4,1,'--lm-learning-rate','2e-05');
INSERT INTO "study_user_attributes" VALUES(5,1,'pairs to look at','40');
INSERT INTO "study_user_attributes" VALUES(6,1,'seconds','2.505582659999959');
INSERT INTO "study_user_attributes" VALUES(7,1,'outputs 69d6ba0ada92af29a5a5c068','"qmh7P/gYdD8k+HU/sD9wPxM2Zz+fdH4/29psP1+jdz+2amo/EdpwP47WeT+HGXw/DIJ3PzmgdD91gm8/DtJ0PysAdj+Hzns/gG9dP3Gdej87DHU/ykp8P20sej8n1HU/UitXP5lBcT/jMHM/XrlyP+A/bD/Qb3k/GfV1P90Tej/p9Hg/r5J5Py4Hej9LIXo/K3B/P9UNeT/EVWg/4Y58Pw=="');
INSERT INTO "study_user_attributes" VALUES(8,1,'outputs bc8f59e261dc0b97f281ab37','"urd7P5nUdT8Mu3Y/2FxxP4jDaj88qX4/hrVtP86heD/M6Gw/laFyP0Fvej/hkXw/KXx4P5PxdT/gwnA/3zd1P+pHdj/ZOnw/Y11gP6cKez/UnHU/35h8PxgCez+hOHc/aZxaPy5Wcj+85XM/3iZ0Px1Abj9uZ3o/E912Pw2oej9qU3k/vB16P8R6ej9KFXs/JIR/P33veT/8L2o/HOZ8Pw=="');
CREATE TABLE trial_heartbeats (
	trial_heartbeat_id INTEGER NOT NULL, 
	trial_id INTEGER NOT NULL, 
	heartbeat DATETIME NOT NULL, 
	PRIMARY KEY (trial_heartbeat_id), 
	UNIQUE (trial_id), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
CREATE TABLE trial_intermediate_values (
	trial_intermediate_value_id INTEGER NOT NULL, 
	trial_id INTEGER NOT NULL, 
	step INTEGER NOT NULL, 
	intermediate_value FLOAT, 
	intermediate_value_type VARCHAR(7) NOT NULL, 
	PRIMARY KEY (trial_intermediate_value_id), 
	UNIQUE (trial_id, step), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_intermediate_values" VALUES(1,1,0,4.61450013950741748641e+01,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(2,1,2,5.09336336153177171581e+01,'FINITE');
CREATE TABLE trial_params (
	param_id INTEGER NOT NULL, 
	trial_id INTEGER, 
	param_name VARCHAR(512), 
	param_value FLOAT, 
	distribution_json TEXT, 
	PRIMARY KEY (param_id), 
	UNIQUE (trial_id, param_name), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
CREATE TABLE trial_system_attributes (
	trial_system_attribute_id INTEGER NOT NULL, 
	trial_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (trial_system_attribute_id), 
	UNIQUE (trial_id, "key"), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
CREATE TABLE trial_user_attributes (
	trial_user_attribute_id INTEGER NOT NULL, 
	trial_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (trial_user_attribute_id), 
	UNIQUE (trial_id, "key"), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_user_attributes" VALUES(1,1,'template','"This sentence : \"[X]\" means [MASK]."');
INSERT INTO "trial_user_attributes" VALUES(2,1,'learning rate','"0.001"');
INSERT INTO "trial_user_attributes" VALUES(3,1,'extra vectors','"0"');
INSERT INTO "trial_user_attributes" VALUES(4,1,'temperature','"0.05"');
INSERT INTO "trial_user_attributes" VALUES(5,1,'depth','"shallow"');
INSERT INTO "trial_user_attributes" VALUES(6,1,'name','"prompt 8441724d"');
CREATE TABLE trial_values (
	trial_value_id INTEGER NOT NULL, 
	trial_id INTEGER NOT NULL, 
	objective INTEGER NOT NULL, 
	value FLOAT, 
	value_type VARCHAR(7) NOT NULL, 
	PRIMARY KEY (trial_value_id), 
	UNIQUE (trial_id, objective), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_values" VALUES(1,1,0,5.09336336153177171581e+01,'FINITE');
CREATE TABLE trials (
	trial_id INTEGER NOT NULL, 
	number INTEGER, 
	study_id INTEGER, 
	state VARCHAR(8) NOT NULL, 
	datetime_start DATETIME, 
	datetime_complete DATETIME, 
	PRIMARY KEY (trial_id), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
INSERT INTO "trials" VALUES(1,0,1,'COMPLETE','2026-12-25 23:21:05.860781','2026-12-25 23:21:05.860781');
CREATE TABLE version_info (
	version_info_id INTEGER NOT NULL, 
	schema_version INTEGER, 
	library_version VARCHAR(256), 
	PRIMARY KEY (version_info_id), 
	CHECK (version_info_id=1)
);
INSERT INTO "version_info" VALUES(1,12,'5.1.0');
CREATE UNIQUE INDEX ix_studies_study_name ON studies (study_name);
CREATE INDEX ix_trials_study_id ON trials (study_id);
COMMIT;
