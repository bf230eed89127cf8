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
INSERT INTO "study_user_attributes" VALUES(1,1,'format','4');
INSERT INTO "study_user_attributes" VALUES(2,1,'identity','{"the command": "a search", "--base": "google/bert_uncased_L-2_H-128_A-2", "the base''s revision": "30b0a37ccaaa32f332884b96992754e246e48c5f", "--max-length": 512, "--data": "18 queries with hash 61236f46fc9a", "--test-data": "6 queries with hash f57ff7fa3d7d", "--seed": 0, "--readout": "mask", "the documents'' template": null, "what is raced on": "18 queries with hash 61236f46fc9a"}');
INSERT INTO "study_user_attributes" VALUES(3,1,'seconds','21.691571116999967');
INSERT INTO "study_user_attributes" VALUES(4,1,'outputs dfa3ff6ea3cdd5e93d4250cf','"AACAPwAAgD8AAIA/AACAPwAAgD8AAAA/"');
INSERT INTO "study_user_attributes" VALUES(5,1,'outputs 3b175401c0e2e92ebf01292d','"nYQhPwAAgD8AAIA/AACAPwAAgD8AAIA/AAAAPwAAgD8AAIA/AACAPwAAgD8AAIA/AACAPwAAAD8AAIA/o4HcPgAAgD8AAIA/"');
INSERT INTO "study_user_attributes" VALUES(6,1,'outputs a18e6f5075b1b9ede5bbade0','"AACAPwAAgD8AAIA/AACAPwAAgD+dhCE/"');
INSERT INTO "study_user_attributes" VALUES(7,1,'outputs 5ff97690cce68447cedd569c','"nYQhPwAAgD8AAIA/AACAPwAAgD8AAIA/AACAPwAAgD8AAIA/AACAPwAAgD8AAIA/AACAP52EIT8AAIA/AACAP52EIT8AAIA/"');
INSERT INTO "study_user_attributes" VALUES(8,1,'outputs 3e054e3d32b67554fb7ceed8','"nYQhPwAAgD8AAIA/AACAPwAAgD8AAIA/"');
INSERT INTO "study_user_attributes" VALUES(9,1,'outputs 5a01b985bf6f1af753db488a','"nYQhPwAAgD8AAIA/AACAPwAAgD8AAIA/AACAPwAAgD8AAIA/AACAPwAAgD8AAIA/AACAP52EIT8AAIA/AACAPwAAgD8AAIA/"');
INSERT INTO "study_user_attributes" VALUES(10,1,'outputs 50880839e3f797de2f9d827f','"AACAPwAAgD8AAIA/AACAPwAAgD+dhCE/"');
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
INSERT INTO "trial_intermediate_values" VALUES(1,1,18,8.75658863120608828029e+01,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(2,2,18,9.10710516903135527434e+01,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(3,3,18,8.06873281796773227352e+01,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(4,4,18,8.36327176955011140045e+01,'FINITE');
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
INSERT INTO "trial_system_attributes" VALUES(1,1,'fixed_params','{}');
INSERT INTO "trial_system_attributes" VALUES(2,2,'fixed_params','{}');
INSERT INTO "trial_system_attributes" VALUES(3,3,'fixed_params','{}');
INSERT INTO "trial_system_attributes" VALUES(4,4,'fixed_params','{}');
CREATE TABLE trial_user_attributes (
	trial_user_attribute_id INTEGER NOT NULL, 
	trial_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (trial_user_attribute_id), 
	UNIQUE (trial_id, "key"), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_user_attributes" VALUES(1,1,'template','"This text \"[X]\" means [MASK]."');
INSERT INTO "trial_user_attributes" VALUES(2,1,'request','{"key": "bd37e216848c0514a35b41b3", "recipe": {"base": "google/bert_uncased_L-2_H-128_A-2", "revision": "30b0a37ccaaa32f332884b96992754e246e48c5f", "template": "This text \"[X]\" means [MASK].", "query_template": null, "document_template": null, "readout": "mask", "end_punctuation": ".", "max_length": 512}, "generator": "grid", "parent": null, "step": "", "items": 18, "precision": "float32", "stage": "words"}');
INSERT INTO "trial_user_attributes" VALUES(3,2,'template','"This text \"[X]\" is [MASK]."');
INSERT INTO "trial_user_attributes" VALUES(4,2,'request','{"key": "de906cfae303bfb8796be7cd", "recipe": {"base": "google/bert_uncased_L-2_H-128_A-2", "revision": "30b0a37ccaaa32f332884b96992754e246e48c5f", "template": "This text \"[X]\" is [MASK].", "query_template": null, "document_template": null, "readout": "mask", "end_punctuation": ".", "max_length": 512}, "generator": "grid", "parent": null, "step": "", "items": 18, "precision": "float32", "stage": "words"}');
INSERT INTO "trial_user_attributes" VALUES(5,1,'outcome','{"outputs": "AACAPwAAgD8AAIA/AACAP52EIT8AAIA/AACAPwAAgD8AAIA/AAAAP52EIT8AAIA/AAAAPwAAgD8AAIA/AACAPwAAgD8AAAA/", "score": 87.56588631206088, "seconds": 0.2732237879999957, "error": ""}');
INSERT INTO "trial_user_attributes" VALUES(6,2,'outcome','{"outputs": "AACAPwAAgD8AAIA/AACAP52EIT8AAIA/AACAPwAAgD8AAIA/nYQhPwAAgD8AAIA/AAAAPwAAgD8AAIA/AACAPwAAgD+dhCE/", "score": 91.07105169031355, "seconds": 0.18765054300001793, "error": ""}');
INSERT INTO "trial_user_attributes" VALUES(7,3,'template','"This text \"[X]\" is [MASK]."');
INSERT INTO "trial_user_attributes" VALUES(8,3,'request','{"key": "76dad5c177113277abbdcf54", "recipe": {"base": "google/bert_uncased_L-2_H-128_A-2", "revision": "30b0a37ccaaa32f332884b96992754e246e48c5f", "template": "This text \"[X]\" is [MASK].", "query_template": null, "document_template": "This text \"[X]\" means [MASK].", "readout": "mask", "end_punctuation": ".", "max_length": 512}, "generator": "sides", "parent": "de906cfae303bfb8796be7cd", "step": "documents", "items": 18, "precision": "float32", "stage": "words"}');
INSERT INTO "trial_user_attributes" VALUES(9,3,'outcome','{"outputs": "AACAPwAAgD8AAIA/AACAPwAAAD+dhCE/AACAPwAAgD+dhCE/nYQhPwAAAD+dhCE/AAAAPwAAgD8AAIA/AACAPwAAgD8AAAA/", "score": 80.68732817967732, "seconds": 0.19887831799997002, "error": ""}');
INSERT INTO "trial_user_attributes" VALUES(10,4,'template','"This text \"[X]\" means [MASK]."');
INSERT INTO "trial_user_attributes" VALUES(11,4,'request','{"key": "843a94fd044d6197d22ea992", "recipe": {"base": "google/bert_uncased_L-2_H-128_A-2", "revision": "30b0a37ccaaa32f332884b96992754e246e48c5f", "template": "This text \"[X]\" means [MASK].", "query_template": null, "document_template": "This text \"[X]\" is [MASK].", "readout": "mask", "end_punctuation": ".", "max_length": 512}, "generator": "sides", "parent": "de906cfae303bfb8796be7cd", "step": "queries", "items": 18, "precision": "float32", "stage": "words"}');
INSERT INTO "trial_user_attributes" VALUES(12,4,'outcome','{"outputs": "AACAPwAAgD8AAIA/AACAP52EIT8AAIA/AACAPwAAgD8AAIA/o4HcPqOB3D4AAIA/AAAAPwAAgD+dhCE/AACAPwAAgD+jgdw+", "score": 83.63271769550111, "seconds": 0.23279551099994933, "error": ""}');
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
INSERT INTO "trial_values" VALUES(1,1,0,8.75658863120608828029e+01,'FINITE');
INSERT INTO "trial_values" VALUES(2,2,0,9.10710516903135527434e+01,'FINITE');
INSERT INTO "trial_values" VALUES(3,3,0,8.06873281796773227352e+01,'FINITE');
INSERT INTO "trial_values" VALUES(4,4,0,8.36327176955011140045e+01,'FINITE');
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
INSERT INTO "trials" VALUES(1,0,1,'COMPLETE','2026-12-26 07:32:16.167140','2026-12-26 07:32:16.358289');
INSERT INTO "trials" VALUES(2,1,1,'COMPLETE','2026-12-26 07:32:16.404122','2026-12-26 07:32:16.535953');
INSERT INTO "trials" VALUES(3,2,1,'COMPLETE','2026-12-26 07:32:16.634398','2026-12-26 07:32:16.742246');
INSERT INTO "trials" VALUES(4,3,1,'COMPLETE','2026-12-26 07:32:16.855934','2026-12-26 07:32:16.978914');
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
