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
INSERT INTO "study_user_attributes" VALUES(2,1,'identity','{"the command": "a search", "--base": "google/bert_uncased_L-2_H-128_A-2", "the base''s revision": "30b0a37ccaaa32f332884b96992754e246e48c5f", "--max-length": 512, "--data": "40 pairs with hash 4ddb6315396e", "--test-data": "none", "--seed": 0}');
INSERT INTO "study_user_attributes" VALUES(3,1,'seconds','18.550463816000047');
INSERT INTO "study_user_attributes" VALUES(4,1,'outputs bc8f59e261dc0b97f281ab37','"urd7P5nUdT8Mu3Y/2FxxP4jDaj88qX4/hrVtP86heD/M6Gw/laFyP0Fvej/hkXw/KXx4P5PxdT/gwnA/3zd1P+pHdj/ZOnw/Y11gP6cKez/UnHU/35h8PxgCez+hOHc/aZxaPy5Wcj+85XM/3iZ0Px1Abj9uZ3o/E912Pw2oej9qU3k/vB16P8R6ej9KFXs/JIR/P33veT/8L2o/HOZ8Pw=="');
INSERT INTO "study_user_attributes" VALUES(5,1,'outputs dbeb81bbb4a46427383cd30e','"zEJqP0hFVD9HU1o/2zBZPxhHJz9vNXc/gFJZPwgbVT/PRi4/yVxEP3TiZj9h6GM/dYVRPxzFPj+cTlU/+bdyP67McT8sw2w/Rr4kP8/mcT/RvnE/eUJrP8lAdD96ZVo/lMcsP/FhYj8+sWs/zmNTP07uTD9VtGg/KTBlPzQ2cT9QF2Y//txtP7SXcD8Wi1c/E9Z7P96CaT/CcVw/JdFvPw=="');
INSERT INTO "study_user_attributes" VALUES(6,1,'outputs b173f86ebf59aa08d8d1546a','"wGJjP1BTST8oxFU/2ShPPz9jCj9f6HY/q/JFP+bPPT/Q7iw/mJE+P3dVXj/PO1I/deNQPwDzQD+4MlA/d+ZuP+HobD9yFmk/SKIYP7O6az9T93Q/X8tiPyI5cj/aglo/Tm8XP7zETD/iRVs/aHdZP9WARz+U82k/TVRfPzOraT9eGWI/JFJnPxyHaT/Ui1o/bet7PyHNaj9O6VI/vORrPw=="');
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
INSERT INTO "trial_intermediate_values" VALUES(1,1,32,4.80608195453070621274e+01,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(2,2,32,4.80608195453070621274e+01,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(3,3,32,5.82145138154423449341e+01,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(4,4,32,5.82145138154423449341e+01,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(5,4,40,5.92049074502838479361e+01,'FINITE');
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
INSERT INTO "trial_user_attributes" VALUES(2,1,'request','{"key": "bd37e216848c0514a35b41b3", "recipe": {"base": "google/bert_uncased_L-2_H-128_A-2", "revision": "30b0a37ccaaa32f332884b96992754e246e48c5f", "template": "This text \"[X]\" means [MASK].", "query_template": null, "document_template": null, "readout": "mask", "end_punctuation": ".", "max_length": 512}, "generator": "grid", "parent": null, "step": "", "items": 32, "precision": "float32", "stage": "words"}');
INSERT INTO "trial_user_attributes" VALUES(3,2,'template','"This text \"[X]\" is [MASK]."');
INSERT INTO "trial_user_attributes" VALUES(4,2,'request','{"key": "de906cfae303bfb8796be7cd", "recipe": {"base": "google/bert_uncased_L-2_H-128_A-2", "revision": "30b0a37ccaaa32f332884b96992754e246e48c5f", "template": "This text \"[X]\" is [MASK].", "query_template": null, "document_template": null, "readout": "mask", "end_punctuation": ".", "max_length": 512}, "generator": "grid", "parent": null, "step": "", "items": 32, "precision": "float32", "stage": "words"}');
INSERT INTO "trial_user_attributes" VALUES(5,3,'template','"This text \"[X]\" or [MASK]."');
INSERT INTO "trial_user_attributes" VALUES(6,3,'request','{"key": "335296ac1edafb1c278c2233", "recipe": {"base": "google/bert_uncased_L-2_H-128_A-2", "revision": "30b0a37ccaaa32f332884b96992754e246e48c5f", "template": "This text \"[X]\" or [MASK].", "query_template": null, "document_template": null, "readout": "mask", "end_punctuation": ".", "max_length": 512}, "generator": "grid", "parent": null, "step": "", "items": 32, "precision": "float32", "stage": "words"}');
INSERT INTO "trial_user_attributes" VALUES(7,1,'outcome','{"outputs": "bCV8PxujdD+KBGk/EK5ZP6h4dj/U4XY/SdhvPxBHej/pT18/U/N0P+HHeT+jpXo/Y311P9sCcz/P/mw/1TJ3P91neT8s12k/BAp8P6XQez8jNXw/2NN6PzKucT9V6Gs/+Ud4P+xKcj9pKXs/7X5/P9moaz/XsnU/tyh1PzkZeD8=", "score": 48.06081954530706, "seconds": 0.3959554189999608, "error": ""}');
INSERT INTO "trial_user_attributes" VALUES(8,2,'outcome','{"outputs": "Yx17P2BZbz/S3Fw/iDpSPyhIdT8qFnY/pJRrP9AGdz/NUFM/P5RzP0PfeD9un3k/yv10P3IkcD8om2M/+vF0PzGsdz+sf2Q/4Jp7P1s1ez+HHHs/w715P47Xbz97/WU/SW11Pxd0bz8Ia3o/Ck5/P0Q3Zz/A/HM/2WBzPyFwdT8=", "score": 48.06081954530706, "seconds": 0.2119338439999865, "error": ""}');
INSERT INTO "trial_user_attributes" VALUES(9,3,'outcome','{"outputs": "sDF5P1asbT/aG2M/J0BTP0sYbD/sIHc/681tP6r7eD9ExFE/b4NwP9lzdz/clHQ/9xNyP9mBcT/yVGk/Rn9vPwCldD8is18/QOt4P85Rez89nXs/dLR2P4jFaT+N9Gc/9oR2P4jsbT81SHg/Kdl+P+KUXj+NPnQ/oXxvP4H3cz8=", "score": 58.214513815442345, "seconds": 0.21630249000008916, "error": ""}');
INSERT INTO "trial_user_attributes" VALUES(10,4,'template','"This text \"[X]\" or [MASK]."');
INSERT INTO "trial_user_attributes" VALUES(11,4,'request','{"key": "335296ac1edafb1c278c2233", "recipe": {"base": "google/bert_uncased_L-2_H-128_A-2", "revision": "30b0a37ccaaa32f332884b96992754e246e48c5f", "template": "This text \"[X]\" or [MASK].", "query_template": null, "document_template": null, "readout": "mask", "end_punctuation": ".", "max_length": 512}, "generator": "grid", "parent": null, "step": "", "items": 40, "precision": "float32", "stage": "words"}');
INSERT INTO "trial_user_attributes" VALUES(12,4,'outcome','{"outputs": "sDF5P1asbT/aG2M/J0BTP0sYbD/sIHc/681tP6r7eD9ExFE/b4NwP9lzdz/clHQ/9xNyP9mBcT/yVGk/Rn9vPwCldD8is18/QOt4P85Rez89nXs/dLR2P4jFaT+N9Gc/9oR2P4jsbT81SHg/Kdl+P+KUXj+NPnQ/oXxvP4H3cz951HI/jJR8Py2ofj8gR2s/DTN2P8yydz/k1XI/fGx3Pw==", "score": 59.20490745028385, "seconds": 0.2599535650000462, "error": ""}');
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
INSERT INTO "trial_values" VALUES(1,1,0,4.80608195453070621274e+01,'FINITE');
INSERT INTO "trial_values" VALUES(2,2,0,4.80608195453070621274e+01,'FINITE');
INSERT INTO "trial_values" VALUES(3,3,0,5.82145138154423449341e+01,'FINITE');
INSERT INTO "trial_values" VALUES(4,4,0,5.92049074502838479361e+01,'FINITE');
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
INSERT INTO "trials" VALUES(1,0,1,'PRUNED','2026-12-25 23:21:02.226676','2026-12-25 23:21:02.472807');
INSERT INTO "trials" VALUES(2,1,1,'PRUNED','2026-12-25 23:21:02.516805','2026-12-25 23:21:02.669450');
INSERT INTO "trials" VALUES(3,2,1,'PRUNED','2026-12-25 23:21:02.709118','2026-12-25 23:21:02.901835');
INSERT INTO "trials" VALUES(4,3,1,'COMPLETE','2026-12-25 23:21:03.002071','2026-12-25 23:21:03.172625');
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
