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
INSERT INTO "study_user_attributes" VALUES(1,1,'format','1');
INSERT INTO "study_user_attributes" VALUES(2,1,'identity','{"--base": "google/bert_uncased_L-2_H-128_A-2", "the base''s revision": "30b0a37ccaaa32f332884b96992754e246e48c5f", "--max-length": 512, "--data": "600 pairs with hash a159ba892674", "--test-data": "300 pairs with hash ab1609fa2bc9", "--seed": 0}');
INSERT INTO "study_user_attributes" VALUES(3,1,'seconds','11.566615837000427');
INSERT INTO "study_user_attributes" VALUES(4,1,'outputs 3576de8c52a6527d23e16858','"1g5tP0lacz+TV1E/jb16Pyohcz/fKHg/9SNyP4wycT8fK3o/i9V4P3NZez+JqHM/NbhwP+GgaT+lwnM/94RjP+qHfD9UImk/gIp2P8Aaaz/gsGc/8m1vP+8oeD+YEWk/VCd8P9c5fj8KUXg/Dqx8PzbEcT+MRFE/9yV1P+aoeT9FXXg/OJhhPxXffD8/Jno/bNN4P0xgbz8MZmo/TctyP5tldD83zHc/o651P+I7dz+9XXM/vCp2P9TWaj9xFXw/1ypuP7NEdz+0a2w/b515PyvrdT9f9nk/eid4P7RBcD9B5nc/+1Z1P1Bidj9wvnM/oKBlP9O1dD9XmW0/HO90P+YpZD/z22s/mdtwP9S0Wz8yO1s/jnN3P2jGdT9CV24/Wc1xP8dkcz+DfHY/gKlBPxpQeD+PAHg/c8x0P0WldT9+8XQ//lpyP+Pnez8HE24/pvNnP9s0dj/jj3c/cIF6P2sBZT+VDHs/kVBwP/0Wez//KXQ/KCBnPxANdT/G2nU/VmprP8kEbj+Jm3o/rI5rP0ylbj80/mc/mj9oP7ouYT87L3A/Gd1bPzwjXz+i41g/18RpP8E8bj/kjnA/ybBoP6jsaj9QAHg/2J9xPxh/Zj9G+HE/NYN8P1WAcD8RinI/qrNrP3nFbz+36W4/xHVpP8FdZj/2eWs/pPhhPxiqcz9OTnI/xfRyP9Dwaj+Cz3Q/c6xrP14Nbj8Xamk/qS1lP1IedD9YUW8/aH52P06AWT+eN2A/csNxP04MXz/Aums/2LB6Pyygdj+95m8/FcxiP+NTcj9GmWg/pAZHP0fXcT+U7mI/TyNxP0RwWT+DMGo/EB51P7o4dj9/nk8/Gmp0PzfRej8y3mg/j95lP/cHWj9W5FI/iM1uP3GtbT8syVE/D1BwP7tndT9eeXM/oYJwP+Q3bD+mLXA/fGVYP54Abj8//1s/bNRZPz0bbz+qbXI/oNJzP2fPbj+6zVg/R95vP6T5cz/Yl2Q/UGlrP+XZdT9ypm0/foZ1P2NCdD8g83g/R791P/pSaT+d+3Q//wZvP9g1cz9g520/O0pqPzFYZD/VOW0/Vd9pP36+bz+FznU/fhRpP8Ysaj/CyG4/ZbdwP74lez+Pg28/3K9wPxyeej/94Go/DnpvP2BzbD8xM3o/tJxiPzzhdT8UEXo/XSZ8P1aCYT91tHM/3Qx0P2AgdD9vO3c/Adx5P4VHZz9fR18/UbBwP8v/cT9HpW8/B59zP5Muaj9Qq3Y/wSd0P+qAeD9a1Wk/3HZ3P/aVYT9GLWM/QjtuP/bTbz9Xa3I/nG5xP7xhbD9SeHM/WFVwP7vecT+ScXQ/+/NpP1i3fD97I3E/SFxwP8L7cT+A+2g/+0JzP1qAaj/bVHY//th2P4AGYj/U0m0/bbZoPzKMZz8dn20/Aj1nP11pbD/Wk2o/Fs9sP/pUbj+2U2w/AIRtP8UFdD9xxm0/+pZoP0Zvcj9epnE/Ge5kP8g5ZD+4NHE/K514P1SEaj/S63M/7DNyP7IjcD9/S24/aNtsP/ubcT/GM3c/mj54P6U+dT/cvXg/P8VnP/Z7ZT+ovWo/smxwP56maT9mync/Ou9vPwpubj8PSmM/"');
INSERT INTO "study_user_attributes" VALUES(5,1,'outputs a0973fea6a583e3c0b898c07','"urd7P5nUdT8Mu3Y/2VxxP4jDaj88qX4/h7VtP86heD/L6Gw/laFyP0Fvej/hkXw/KXx4P5PxdT/gwnA/3zd1P+pHdj/ZOnw/Y11gP6cKez/TnHU/4Jh8PxgCez+hOHc/aJxaPy5Wcj+85XM/3SZ0PxxAbj9tZ3o/E912Pw2oej9qU3k/vB16P8V6ej9KFXs/JIR/P33veT/9L2o/HOZ8P4S8dT8VDHE/sZpzP0jUdT/SHH4/7eBrP6p3eT+992k/MhRvP5mLdj+T8GI/6yl4P8DefD/GTns/mxB7P60sez+htHI/RaN7P+C1eD+AIng/kHN5P9PNeT+iyXk/NvF4P5qnbD+Yx3k/xCR2PwMKdz/uHXQ/hAV7P/byez+1QHc/qxh4P2DYdz+QI3s/pK1uPzjcej/y9G8/fSN+P42sdD8vzmY/nW14P0Z9dj/s93c/Xml4P4KXej8IiXs/+ft3P8fYfD9/X30/FghpP+M+eT/wkGw/2gl0P5jLdD/nFHc/n7txPwYVdD/alHg/ab15P9KOcT/4NHc/wTl3P3JHdT8tiXA/Uq50P8xsdj+E4nk/OiZsP6R+bj8eym4/5DtvP6PBcz/Hx3M/dn5vP8ZmdT9VnXQ/Cfd3PzdCbz/XfXU/If5wP2hbej/dH3w/Net7P2CNbj93VHY/Z+p9P2Indj8Lh30/U553PxDXbT+8j30/wM1zP7xKbj/SF3A/RYV6P9Zuej/hW3w/H4JwP5KQfD8MSns/DzxzPwEjeT8MQXo/MtZ5P4b1eT/xM30/BRRtPw/kdz/m+W8/2nx7PwoCdD+2T3Y/b8l5P/AQfT9lS3g/e/52P7D1cT+p/nY/iZ5zP7DebT/VxHc/dF9rP18QdT+qBW4/rDd6P8oycD+br1o/6LthP3qabj+W9nA/msJ0P3X8dT/YNm8/AV91PyDDcj+NW2o/9x5tP25wfD8s2W4/kA9yP31qcz/yyGY/cspyPxtxej9jrHY/wi9xP5U8cz+WPXo/AsV3P/dpej/Qy3g//XZ2P6azaD+T0W0/B1hyPyKZaj+Qznk/M+x+P7Stej/Vo30/fmV5P1aIbD8yTnk/zdJ1P7uRcz+15HI/dTVtP4EUaz98WXU/0eZsP+bfcT/kpnU/8fdxP13hWz+6a3k/FTZ2Pw7adT/mwG0/hb1lP9Tubj+RzG0/KqtqPzVVcT+6m3Y/LQVxP9bQdT+nnno/aJp2P4PKeT/sw2k/3tt4P4NcbT+2BHM/9NJzP6ufcT/J23c/ZDl8P1T2bT/A3nM/uDBuP9MYcz95gHY/XSN7PyC6ez+W1XY/vRBvP7eQbT+dJHQ/Kht1P6/fez8JHnM/qZZqP8qReD9CqWM/fdB5P3l6bj9NdnY/6xp5P62PeT+NPHk/wHx0PxSLYT/Xf3E/+nx4P0b+Zj9G/HQ/CoN4PwyFcj+AinA/0FVxPynodD/2qXo/8ux5P6fWdD/7E28/iuRuPzGpcD+uF3I/3GB3P7Lkcz9wO1g/ANJqP7OEbD/4CXk/nYVoP0pEbD/hrXA/EPZ6P98+dD+8nng/TFxmP38Tej8DgGw/elBtP7B3bj9UCHI/sbF5P5YubT97CXA/F692P+q1bD+PEm8/AT1sP+FDcz/FQXI/z2FvPwwJaT/jGG8/e+dVP3Vfcz/WP3o/LGVrP5kgcT8rdWU/oSdoP7oxcD9K4X4/zJFtPzhSdD8i/Hg/qq92P4S/cj/xZG4/XFxkPydzeD86JHo/gw9wP0cnej9auGg/sZt6P2DtcT8i4m0/3kZ4P3ZuZT9EGnc/Jd9vP/SOcD+EZFk/6U1rP6O+eD+nHV4/hCpnP1q+cj8t228/6mBeP2F3dT9RDHg/CCN8P8BCaz/cZXg/PvRdP/8jez+CeW8//UF3P3vhbz+Oeng/z8JqP4pJcz8tHX4/Wf17P91qZj8ezXw/s49zP9Gubj+2LHk/c216P/CodD/C9XQ/ohl1P6/vfD/TkXY/jXN4P0JPez+0aXc/twZ6P8ZIeT9P33g/ClR5P2yZdz/36nc/ybJ2P4ByaT/iIHQ/BoJxP+uNdT/47n0/3bh2P5JqdT9Tw3Q/jfByP1fcbj9+cW4/7jJ8P2qTdD8y4XE/5JBuP3mqdT8zcHY/+3t2P0Defj8YTns/FWd3Pz2edj8Ck3c/6fRyP8TydD9Y73w/yIx0P8l5ej+iHXU/5xJ0P+MndT+qK3Q//GJ5P3AydT+kE2w/D/R0P72ZdT+ahXM/7/RyPwqYfD8b8W4/celyP4DYdz9MyG4/RA97P2x5fT9ZB3g/PA50P+raaj+9YXI/bkR0Px09fD8znn4/Vfd8P5jtcz8aWXg/ktB3P85KfD/fpH0/x7lwP9OheT8gKXY/wF9xP2tccT9r9nY/ipB6P2Tjbz+7+XA/nyp5P0Tjdz/pn3g/kW9tP3eLej8wbG4/tQx6P/S4cz/EwXg/clp7P5TfbD+Mano/rP5vP+E0cj/mcXY/PDRsPy3Bcz97THI/ghZsPze/bj9tqm4/WtJyP6S1dD+I0nE/CMV0PymOfz/pZ3I/nNN2P/n3cj8RrHI/RE1zP9zzcj/SOng/7Dx2P2R8az92Sno/iVR6P4Ysbz/TLXM/KsZyP9DAcD8v2Hk/vcZyPylVdj8J830/DyN6P84GfD9QFW8/J7FuP15fcz+bmXs/fgN3P5zedD91WHQ/zH9yP/+vbz8Cym4/asJxP9U8dz+Hs3o/xB9wPz3Lbj+YRnU/9bZzP2JseD+9ZHM/VLt0P7NpbD8bE2s/gCZwP+audD/aOnU/h2VsP8fPbj+R7Ww/TABsP08Ibj/643I/VNNwPx2FdD9+I24/t696PwNpbz+FXn0/sB9vP4UpaT+wMnY/VGtxPyKpaD9g63k/LCltP/oSeT+k5G8/WSVnP3BEcT8AXWk/T613P36ndj+5enk/GQxyP3rxcj/3HXc/kG92P2qnbz+Xh28/GHh3PyoIeD+tcGg/zMRuP+rGbj8WtXc/yK9xP7JwdT/0kHE/mrdyP+qjcj9vnHM/SDB1P/A0cT8+FnU/dr9pP6pedD/inHI/zsx5P2d2aT8pjHs/v2N3P+MWdj/gL3E/ocN1P4ffeD8/520/d1FuP1iedT+2EnI/7VJ3P9lDcT+/hXw/W6Z3P3PIej/B+Ww/AP1uP1gCdD+J3nM//ht0P7jzaT+Cw3k/AfRxPzgldD+TuGw/"');
INSERT INTO "study_user_attributes" VALUES(6,1,'outputs c24143aa6dcd520f67b072c0','"4KtwPy6DeT8BJV0/98J6P8YZdT+sWHo/ZLZ1P4s0dT+by3w/m0p6P0nsfD9TSXU/dWB0P/YGcj8SjXk/L0lvP7pIfT+VenE/ZV14P1qKdj84SG0/m2p2P5cxeT/U63M/PLZ9P7CMfj8La3s/bdt9P2rcdj9Mv2c/FyF4Py8GfD+gCHo/6blyP/XVfT8SB3w//Ud8PxNHdj8mzHA/y2J0P+iIeT/s3nk/rhd4P5GPej/AQnY/Db54P+ojcz+6UH0/IxZ0PyUAez82fnE/nmB7PwwGeT+SZHs/a/B7P/ywdj8VOXo/js93P8hxeD/X4HU/9WxuP62idz8shHE//Xt5P4ycZj9pjW8/eFx3P30iZD+uzmc/HAd6P6Cndj/q43g/EpR3P9FFeT+XJXg/rLZTPzDieT/s3Hg/8j94P9YIeT+F/Xc/3ox2Px3jfD8zaXE/Sj1wP1GveT9YYXg//sx8PxTPbT9+4Ho/4s12P9DDfD/yN3g/fKttP1ybdj8iwXY/KbB3P3bucz/Tgns/DINxPwiJcj/bGnA/xHtsPx15az9+kXE/Q0VsPyAzZD/8RGQ/4c1uPyXYcD/BxXU/U1lsP+CScj8XAnw/w0N1P5/9az/jtHg/hD59P/jQcT/H8nU/k+1xPwFFdz9P93A/v79tP8tebT8PuGw/Nx5nP5Nhdz84hXc/tZ5zP5YzdT8KDHk/vsBtPx7Pbz9dvWo/ct1qP1MUdj90q3Q/PrN4P7fMZT9ZGmo/Iz94P9hDaD9qhW8/bhR8P/L1eT+maHU/GTZmP8C/eD9HGW0/YfBZP8sYdj9cUmw/AIRyP9fxYz/6SW8/sEZ5PyOAeT/TO2c/tsR1P01dez/C/Ww/PvltP2wVZD85DmM/tr1xP2ujcD8MbGQ/Be90P56adj9vHnY/Iyl0P6ZTcz8s+HY/lgRgPySMdT9OYmQ/nF5nP8uGdj/t4XE/w552P5CZcT/4Umg/QKByP6CqdT8aTm8/371xP8n/dz/I03I/q1Z3PyCyej+Xxns/iLl3P3wkcj+2H3Y/EzhyPzIrdT8E3XA/ZfZuP1gOaz/om28/U1dsPzBAdz8d4XU/eF5vPyY+cj8Hz3M/mptyP7htfD9DYnU/u8x1P5Xhez9V6HE/rbNyP6OQcD8bu3w/mqZxPz7bdz9Rh3s/8ZN8P4fMbD8kTXc/5EN3PxnhdT+OWHo/jXR7P20Cbz93Amg/aIN3P5/+cz9ou3I/EVt2P237aj+ZGno/rAl2P9fWej+Ism0/P+B4P2pubT9LZnI/btFvP5eqdj8y1XU/eOd0P7L/cT+dD3U/8pNzP5Gecz9nc3Y/NcptP587fT9ne3U//KFyP+Yddz9oYm4/Epd3PzQKbz9RD3g/4DN5P4T0bT+SoXE/Q+dvP8kcaT+P9HI/ncxpP+hpbz+/2HE/ICt0P5igdT+ykHA/r7xxP/7kdj9tl3M/mx5uP/D4dD8AunY/QDBrPweFaz9ghnU/CLJ6P0SbcD8/Knc/JI50P67ndD/vK3E/9p5uP9fYcj+V7Ho/Y0l7PxcXeT/OcXw/bXduP1Diaz/aXm8/Wq10P7wfcz8aVns/h4hwPzQBeD90x2k/"');
INSERT INTO "study_user_attributes" VALUES(7,1,'outputs 0ab09ba076bfcb4586a6f301','"zUJqP0lFVD9IU1o/2zBZPxZHJz9vNXc/gFJZPwgbVT/PRi4/ylxEP3TiZj9h6GM/doVRPxzFPj+cTlU/+bdyP67McT8sw2w/Rr4kP8/mcT/SvnE/eUJrP8pAdD96ZVo/lMcsP/JhYj8+sWs/zmNTP07uTD9UtGg/KTBlPzQ2cT9RF2Y//txtP7WXcD8Wi1c/E9Z7P96CaT/CcVw/JdFvP4J+Sj/QQls/eLRAP3t+YD9zlXg/0iFTPzeicT9bTko/yAI+P0rcST+Y0hs/spllP0mtaD/Z02I/ywBwP7ruYj/hBlw/0cFaP1ZVaD9m7l8/HGdoP67ZWj/zRWM/TItyP/R+UT+5gWc/3tpRP5+jZT+aD2M/ZxlrPyj4cz/9T2I/yH5fP7v3bT9QCmQ/tLA/P/4sXD9Tzkc/XHRvPzbpXz+MIyI/cz1VPwmqZT+6RFs/DHxZP5Q0cT+PZ2Y/kPxUP6xicD+Yh3U/zuBLP07Laj/QQVw/B5VeP9sNWT8DHWg/xfhIP69RUT9Lz18/DjZbP/49Tj8cJmI/0jxnPyiiXD8cz1M/YURjP5i4aD/BL2E/m8pfPwq1YT/+Uk4/flNUP8luVj+DRlk/z0E/Px09Xj8mdWc/T4RmP/QdWD9UrVg/PwZrP13zZj9TZWA/doBdP1uKUz/fgmI/xq14P4IiVT/mr3Y/5eBlP5JbYT81EHI/lN4+P3IQOj+Ow1g/4CVvP3tTaT+aImg/2o1iPyMTcT8jjlU/RUJLPxm5aT8qRmk/6KFoP5qrYz/cL2k/JGdEP3VzUD8BLjI/okdtP2Blcz9cH1s/DhpdP6BpZT8YzGQ/DixQP9vxXj8S5lQ/XFtXP0x0RD8m3WA/8FlcP9kEaT+1NE4/NxJuP38DZj/u5CA/4lkrP4W9TD84qGg/S4xmP7Boaj8shUU/oKhUP/ccbD+oKlA/qRpPP6ZUcD9rzmA/WWFvPxfydj8jsz0/mD9RP6TEcD8MX28/80FfP9oKdT9AvGk/djZNP334cj9/x18/czNdP0xIID/mhyw/yGBsPzlUQj9X4Vg/AWN0P3kScT/KJnY/zX9iP7BgVz94v1A/1M5TPykYcD/ADGs/uzpnP7qBYj9YmFk/WuYoP1jQcT8WMnI/DuJgP0nGND/pv2g/YU5aP1ytZD9Sdlo/oz5ZPzy6Zz+PZUw/5lhHP+I2Zz/OaEM/uGFOP3vOTT/NBmQ/WplxP//YYT9o/jQ/5/VePx5yZj+9pm4/dxBxP/J+Oz/5O2c/s1JnP/hHVD/gnmE/9RtXPwAgYz/GPmk/JStcP3j6bD+q5ls//opxP1aucz+W12E/+xpuPzsJUj+mm0w/KEBMP4Tzaz84TzA/AUlZP8wIUz+m+Es/bQ5rP6iWbj+JMVk/vChnP+3gQj/OGjw/ZDlpPx2jJT+sB2Y/R2tlP7xIPD8m31c/SqxZP0viSD841WM/xpJWPyawXT9CPnU/wN9sP9uAYD+6n2A/wApyP9xnWj8WWRw/qiNRP5a5Pj9uoHg/rM9JP3UQNz/7rE4/7ulnP6k8eD8K4W8/eEtKPzv+eD+iNDY/xg9fPzvCPj8m6W4/Hux0P5aEXT+x82Y/UE5ePzieXD8u2Ug/BnpBP6Q3Yj9IcGg/IfVDP2ejIT8AujM/Lrs2P2DxYD8SS2Q/MDpsP+0eWz9AODY/2rAyP1JUZz8aVno/OvtCP9BrZj9BwGc/fjxjP8shUD8uu2w/OhVMPwzRZD8AxWw/wRNUP6/0YD/VMhk/anxfPxkHaT9yPWg/GNxoP/DXOj8jE2I/m/NbP7IRbj8w/h8/rORPPyCDXz94WB0//koRPwKQRD+kO1g/catjP+GQYT+8c0s/Gt1xPzwxaz8zNWw/i5AQPxysZz+EkVw/JQZhP3Vpaj8dn1w/Lw1jP4LgZT/hU2s/7AV3P9b7Mj9vYHY/gOBsP1X1Vj9MrmI/vFFlP9ndUz+HiWw/xK1dP+Iaaz88BWA/FJdhP1osVz+yC2A/HplsPwVAbD9ZfGk/IY1gP5uKbj/Ocl4/WtxtP5HITT+YBmA/kHpTP2wqZD/8X24/JAlePzRwWz/4R04/Hg9fP5WJRT9iDFc/VMhpP0h0Yj95ymE/5h9lP49JcT+YIms/hOdqP0VTcT+g00k/WhFrP0CuZT/OgGk/exlpP8zfQz8cDHI/8JpcP6ZtVD/gPmI/Pq9iP9UuWT+gw1o/fG9vPx/pYT/g3Uo/0aZqP3aAZj+RcFg/yClpPyLxcT8XXlA/kyxfP+xnZj9j01Y/+5BlP9AAcj+nul4/DqVHP0pLMz9I21A/0nxYP1Jraz/HC3Y/pPJuPx5JXT9xfGA/0L9ZP6AFYz8Jj2w/paVRP60tbT/erGQ/4JFhP/OUWD/ScnU/pQJ8P3vqOT/6FGk/+Q5iP85NWz99BGQ/jcs9P6BSWj9SST4/AVplP6TjaD/40mM/lmxmP3v9Sj/9WF8/Hr9bPwlERT8kNGc/151PP3Ikbz8y/U0/G0hUP/NVXT8xQl0/QLhMPznGUz/QCmM/9BZeP4YIej9EyGs/9LdfPyrlVj8/wkA/tiBVP4j+Vj+7zWA/0YRZP4JnUT9/AWQ/mo5aP+INXz+khmU/R5hYP4vIYD/KNF8/uOpmPwhxYT/h+20/bQ5iP156bz9ACkU/S0RjP5/IQD9QRFk/FmlVP51hUz8NL2Q/cbZXPxzDSD/6+0I/9U9oP8gKYj+EL1k/m65YPxsgTj/QalE/mBRXP20kbT+qMU0/4yxcP5CpUT/flFI/+ANiP2k0Tz8zsV0/gUJFP5CfXj/stFU/3qk3PyYsNj9N9V8/qMBiPzZHXT9fgGA/Rg52P8KhTz94fW4/q59lP8AdUj/uUlQ/cBJUP6AhPD/2DFY/vshlPxpoZD+MYE4/HP5IP6NNYz/8zU8/r/ZsPw+VXz/otHA//k9WP4KsWz8oPkg/tZpdP57pLD8ChGQ/AGJPP94dXz/RtEg/pf9KP+CqMz/sdXQ/YAtoP2hLRj8O+lQ/xORZP0C5Uj/JwmI//uxMPyupWD9+BEQ/2rlEPx/sXz+Nkls/EZRZP6OCZD/gL14/sslsPzy3WT8knlw/cKtqP1KyWD9Mz1M/dMNQPyOJXT9mDms/xzpMP3i8XD9LhWM/iPVeP7J8WT/+4Vg/iidWP170VT9e91E/XfdKP3aJVD/ZjV0/OX5ZP3mlXT+XlEg/"');
INSERT INTO "study_user_attributes" VALUES(8,1,'outputs 0e64a4b09d7f5e7b93c11553','"TXtjPyolZD8qaDE/aZlpP4DPbj9dqGA/NWRjPzJ5aT+edG4/pJ93P8O1az8GQW4/bXQ+Pz5uWj+sQ1c/b/NaPznyeT/qpFA/yd1mP8R2Tz/Ielw/J5ZZPx/YdD/e5VU/Ulh0Pxwedz/n/mU/FF15P1Jzaj+u0yA/yZpnP1Pfaz+iwmk/RwpUP+D7cj8zLGw/7YxgP25Baz/c51o/dldrP31EZD9cXlM/KZhoP3fKYD/VLF8/1fFnPxnCQj9Jn3A/BCdqP38paj/bVFU/9W9iP/7cXz9hy20/I95qP+RwWj86M2s/woNrP2dKYz8A+14/hAJjP0BBcT8dJl8/eANRP6IyUz8z9mM/YNBNP6tvOD+GcE4/TUJtP9/iXD8vvm4/FqlmPyTKVz94n3A/cHAJP8Nbbz8GMmY/VHRiP36vYj8gUWw/qo5ZPylqcj/YjWg/AP5TPzFFWz8Ij1U/IqxcP3hJVD8+JXQ/jDtkPyjIbz9VC2w/TlZYP3ykeD8QcFk/kGdQP1k4PT+jgnA//KdSPwRZZj8Xt0Y/yGtGP3KJTT+0mWo/yNouP7/MOD8txEI/qNhaP7CHcT+4G1M/a9tZPyqBOz89oWI/b31ePysWaT/9ZlA/f2ByP9mIdT9DhGo/LMNkPyYwbz/Tc3M/BgFkP8+SYD8Wt1o/klliP6tMYj/AZFc/6hdpP9ErXj8eXm0/eQNvP55WZT+ysFo/KmtdP5l2aD/KHVg/Xk9YP26CMT+rXEA/jQJbP1wKLz+/N1I/3xdpP7Qrbz+NTk4//HlZPwhNXj/Gsl0/jV0HP3XhWz+G2Cs/1DdmPx1KQD+YY1w/NztkP28hVj+PoRo//jV1P5A/cj8Y2Vw/IqkzP0E8Yz9uzjA/xu9TP3EbXz+IPyw/vo5UPzDIaz/o2mc/1TNeP9JCWT8YCHM/FhYwP5/xTD/MpEI/7YFBPzCBSj9VelQ/RdhmPyjGUz9iCy8/0npcP1+fYD96IWM/mCpoPz2kaT9srmA/goNxP0f4ZT9x6HU/UWJlP9I0Nj/gam8/XAlsP4j2aT+Az2Y/+9xWP1VLNj+zvmM/TBpVP6PARD+shW4/nfZdP7hmYj+VtG0/URRfP0ZBdD/410Y/iZxZPy9ucT9v90o/W01cP6CtXD8i1GQ/UgpEP2u4bD/gNGw/wtJyPx9hRj8WKWY/WmVmP55uXT8pBGk/tE5vP31vQz+tbUM/LiZjP/3HVT/f91k/a3huP5naWz8QoWI/TShUPzh7aj9YhE4/c+dWP1g8MT9vgE0/OQBdP6CLZj+mclQ/SBhRP/yXSD/0Lks/KlBRP+ziYj919GA/DjQ+P7gYZj+Igl4/CppeP0zmVz/sJVg/gS1pP9dtUT+K31w/sYdlPzhQUz+znGA/6TpPPysHTz9ICUM/lHhNPyCXYj9Q0V0/yYU6P+luQj+CD1k/Smo8P0g7bz9X+EY/itFUP5aYWD8w1GA/cwkwPzwrQT9KXU0/zRFZPzR3Pz9J7Uw/vtRePz1QQT/3I2E/D0lOP6aeZD82RmQ/ElNqP75/Wz/UVGQ/2pJSP8x6ST/MMlc/AxRiPxkUXT9oiXI/uDxYP6uTYD+SWVw/"');
INSERT INTO "study_user_attributes" VALUES(9,1,'outputs f1d7606dbc5e4de194ee7cef','"wWJjP1FTST8qxFU/1ShPPz5jCj9g6HY/q/JFP+bPPT/O7iw/mpE+P3hVXj/OO1I/duNQP//yQD+4MlA/d+ZuP+LobD9yFmk/SKIYP7K6az9T93Q/XstiPyI5cj/aglo/TW8XP73ETD/jRVs/aHdZP9aARz+T82k/TVRfPzKraT9eGWI/JFJnPx2HaT/Ui1o/bet7PyHNaj9O6VI/u+RrP0NxUj8X5FQ/gvZBP9rvYT/jUmw//xtQP+59cj8GjkM/qyxAP7SqUD+47xE/GYpeP6k+aj9QAl0/YBdwP7D9WD/61FI/ryhjP2izYz+w3Vs/Ai1nP9pFTz/esF0/c9BvP9rYTj9oZGM/uo9MP5ztZj+QqVo/YNptPySodT/mPmc/wA5hP1Eebz8au1w///otPyAVVT9AS0E/cJ1mPz8ZYj9rsBc/McpRP/ImWz9/GUs/GkFZP8UQdD95SF8/GlRSPwaHbz+HF3Q/vEM7PxzYXT97EVA/yz5NPwjBUD+Uamc/YhJFP8s7UT8U0Fc/UBJWP5CsSj/s5Vo/8J1gP1ygVD91ZkQ/1LBZPw0JYD+oO14/uHNVP17kYD+o4js/UVdNPwJUUz/WvUw/VgE+P00+Uj8GxWM/NCRkP2ClUj/AN08/7x9oP0JkWD+yu10/nilgP9xKVj/jgGM/eJt4P9kQVD8ED3U/Wa9iP+hfWD/twm0/wgE5P/8YJD9GAFE/gANrP1B7XD82NGU/wUxcP64McD++cEU/0qdGP4VEWj9/PWU/xT5rPzTmYz+owWc/9aAzP7a8Sj+lGis/QW1iPy6lcz9m8FU/9fVIP9qtYD8Tm2I/tyFLPwthSz85D1c/Ub1UPzL0Oj9vpFY/J5FTPyXzXj/ZT0o/0ktsP4OzXz94lww/r5cYP83fTj9gZ2Y/pO5WP1JTaD8YnEY/e+BBPy9hbz8+W0I/isRAP625cj809Fo/9sdqPxxqcz/Ijjg/CFFRP0JmaD+/xWo/VnhYPzcdbz929mQ/JeVKPx+FZz+UOVs/XnleP0VTJz+ypyw/IjxoP0TCPz9a/Uk/qJ5xP/agZD/2WnY/XG9lP59AUD+72Fc/WApYP7LjbT/alW4/daVYP7OiVz8DXVQ/gUkpP6s5bz/LNGU/HcViP1d6HT9+62s/ZmxYPwwoVT/udl8/aD88P4X/YD8sQVE/nlw/P434Wz9GxEg/6RFFP599ST8GlGY/4yFoPwpUWj+WtTY/PCJdPzI9Wj9ddmI/eZZaPxp4Mz+t9V8/9bhnP6O3SD8qiVQ/bCFNP0TYZj9sjmM/9zBfPxJcZz/+i0s/EX5kP2fXbj/4mVQ/pGxnP8jBUD8G3E0/7k9IP3/uYj8SWyA/kdJSP0UlPT+OFUc/xSZpP2A1aT9OeV0/khJcP5w4KT9MiUA/ep9nPxKvHT/s8l4/QSBcP7K5ID8GaVU/IqhEP1rCTD8I/l8/VipaP69WXj9PdnE/JNZmP5q7WD9HcF8/gl5tPwGsXz/7FxA/6PxGP6KjOj9KJ3U/B2w2PwzmND88FDo/0shmPwW9dj9Do2Y/vsA0PwB2ej/YrSs/Zs1GP/8FSz9LpFs/Zh1sP5UVUD88WVc/FsZdP8ZdSj9XY0g/1KEwP1XfYz+7uFw/cW05P1Y/JT/cKTg/e38gP2TVZD9SX2g/OLxbP0YWRT/MRTg/jwcuP0y8VD/RnHc/oINAP1BZZT9Mt2w/E69iPy7yWD+MvGg/zj0rP2oPXD9L6GY/HeBWP+rxZj9x2x4/ZFteP+7cWj9w00o/GHheP94+Iz/4qF8/3L5cP6Y6Vz/IMSE/JllBP8P+Wz/BbyM/l3kHP9ubOD+pT0Q/Jh5YP+GMYD/UQlE/6WBzP6uOXj84DmY/6DYIPwBFWD9QTEg/Yi5dP5lPaT+mFGs/1e9VP9EuVz9cIWo/O+1yP+58Ij/xU3I/0NJiPxS0Oz+POFo/Ua9lP+jgWD/8kFg/2y5YP9zVaz9yrWQ/hFZIP0YkXD/1gU0/PVBkP+aRYj/R32k/YFddPySqaz92Nlk/Du1tP3woPD+7qGM/ZPJXP6j9XD8/yG8/Rk1bP00GVz88sUE/hIhOP5STPj8GNlE/TWRqP2zPZT+mmlw/39FfP0fidD/2cWY/Jo5nPxg3cz+cjEk/BXtpP/z5YT+0AGw/tNJoP1y+Qj/awnQ/O7ZSP/oqRj+E4Fw/omZaP8TrXT9U5Fk/QZVtP3BGWT8g80I/X4trP9oUYj9niU8/joFnP9b+cT826UU/BUBlP5k+Zj8tcE4/g4ZeP3Kzcj9s11c/laBNPxS4ID9Mu0o/+HVeP51vaj8utHQ/4sZvP3TKVj89M14/RkFUP8niYD+03Ws/gz1FP0E5YD8rxWA/8ltoPxAKXD9vinE/WTJ7P8a1LD+gF2E/EElUP4zKXz+FJ1k/CI81P1kmXD/0hj8/JmNhPwCDaT/bK2M/OI9gP9gZQz+9ak8/edVSP51IPD8BLWI/oqY6P4OjbD8tDT4/qRFMPz9rXz8IolY/3NBHP9DMWj8wuF8/sptfP/KLez/sP2Y/AR5cP8T0Uz9UoT8/Vi1bP+vuTz8lEmU/lC5JPyqSSD/7qWc/eeZWP1rAVT+8Vmk/qG1FP12hVz/3YlA/gxpkP8u3VT/A62Y/jchPP1LMbj+Eziw/bIpjP//oPD/7DFM/alJTPxIrTz+ATFk/CQ9YP9I2MT/MdUw/nttaP/7qYD+6jlw/wCdcPx85Nj+4Y0o/O3xTPzdwbj+HI0Q/0VJTP7wRRD87OEQ/E4pUPxo/TD+ZiVc/vsIrP+gtWD9H5Ek/2DAYP1ocOD8lSmM/etpaPychXT+9E1k/azt3P3sfND9Q7mc/SJJePxbLNj922U8/sIVWP/yOOT/fEEw/fjVWP2E/YT+3KlI/5t88PygDXj8BrEg/TgpjPzguXj9APHQ/DFFNP+PUUz83qT8/DyxeP6UmHj/le1c/wO5GP7atVj/JZ0k/PYxJP7RONz+jw24/om1lP25zPD+CrEc/foteP2pmVz+OxGQ/tn1EP2d6Uj+C/zQ/tpc2P4ACWD8AqFo/4OhSP814Vj8kxFk/aF1yP2ghTj/dLlg/ETJxPyb5Xj9nrEo/xLhQP6QBUT8AzWU/psNIP5fdXz8gbWE/poJaP1ngXT8NA1k/FKFZPxGCSj8dLk8/5qlDP0qJUj8kWFk/vVxhPzO9Vz/MtVU/"');
INSERT INTO "study_user_attributes" VALUES(10,1,'outputs 720ef563af8937938c75b55c','"+NtbP3UTXz8cBig/21xiPxwBbT/49VQ/vzhmP0TMZD/9S2g/APx3P9Q+Xz8YP2Y/vf0zPylGVT8BGVA/8HVPP7j5eD89yVA/IbpkP2f8UT8D9Vk/TZpTPwBZcT95pFE/0KFyP4iYcD8cS18/St14P2m3YT//dB8/3dhgP1/nWz9uEmg/kklYP8EJcj9SR2M/1HRjPwkjYz+VYk4/FZVjP0iJYT+bhT4/+URkP+xDUT/ct1c/ey5eP6oVQT9IHGo/9IRlP6RiYz+IvEw/1j5bP0uRXj9572o/Ng1pPyh5Rj9a/V4/0YpiPwHpYj9Oblw/LLFaP7n8aj+cZ1g/o+I/P8qpND837l0/X45OP569ID/myUQ/xsxsP9swWj/F5Ws/nPVjPxNORj8zsG4/bN/6Pr2Eaz+F0lw/gvZZP3NFXD8Nlmg/iLdVP/eedT8GzWQ/AJ1LP7zcST9fjks/vJNgP0SqQz+UHXE/78JeP/ribj9Qfl0/vzlGP7KddD8TUUI/3q1VPwF+Oz/d9mc/EQxPP/MYWz9gNEc/Rz1JP5c/Rj+JTV4/YkcqP+5fPj+8/CM/mExdP+uTbD8tz1k/qH9PP6p2NT8SmF8/z6BIP4udTz/PB0c/eLxxP6SCbD/Yfls/RFhlP6uwWj9qwm0/YfZXP7CDTz96SUs/bK9WP7uxVj+eJlU/OAZmPwyWRD8FwFw/3hxtP8jyWT+xxEs/kjI/P965Vj9D41s/fBhJPzmcMT+oYy4/6CJQP+wxMT9oJD4/NJRmP0YQaz9h11I/5ANFP8YCXD+4I1g/CEDzPtkYXz+M8Ck/mKRhP5z4Lj+sI1A/qOpgP5mOUj9mTSA/VVZoP4KqbD9nQUc/RtgiP812TD8OuSE/fL1KP01YSz/lIBg/tPpMPyrMXT8Ug1k/zB4+P/i7Rj+cgm4/TigQP5OgQz88FS8/kzIxPy8nTz/OrVA/Hf5dP47ASj9YLC8/SQdDP5zxUD+uUj0/kKZoPx1IZz9vFV8/pBVoP/QPWj9uW3M/gDRcP+6JNz/2Q3M/nkNnP5AFbz+cl1c/nulTP4mVQD/JkF0/Vs4/P09cQT9KPGQ/UsVXP7duVj8Pj3A/IkpUP/s/cz/5Z1M/iQBgPzNqbT/N+kk/BvdbP7IeXj8e4mA/OMRDP2jCZz/gp2M/6zluPyAWMz9wiGk/0WNjP2RpWj+My2g/T6BrP0Z6ST9oGjI/ZYFkP484TT+YTz0/10RjPzpxVD8Spl4/+oBWP4nDaz9oRDg/3ANMP2TxJj/UhkQ/60BYP8WlZj/+NlM/B5tQPzz+UT9zmkM/Hb09P3N2ZD+MvF8/Hgc+P/OsZT+j5FQ/eC1TP8HZUD8Vt1w/8eNsP5jXTT8H5Fg/osRePz3pUz9eN1k/xNxMP8xGQT8N/kY/gNxMP8n9aD9ItVA/dKc2P1neRT/uxEI/Jqo6PzYfYj8VlkA/7A1LPy1dRz+mn1w/OO4eP+JdQj+YXlE/YJVZP1j0Rz8D2E8/INlJP19IMT/XDlc/yhBDP2DgWz+sSGw/s/pqPzxEXz+LVms/bilMP7yXPj97PlE/mG5bPwwcUD+HRXE/gFZWP0qXSz/Ee1s/"');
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
INSERT INTO "trial_intermediate_values" VALUES(1,1,32,3.77758986850362461491e+01,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(2,2,32,3.67464824678284429637e+01,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(3,3,32,3.88604621995944654599e+01,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(4,4,32,3.88604621995944654599e+01,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(5,4,45,5.71297581970898633602e+01,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(6,5,32,3.77758986850362461491e+01,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(7,5,45,5.05099398662579375258e+01,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(8,6,32,3.67464824678284429637e+01,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(9,6,45,4.93153365583012330813e+01,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(10,7,32,3.88604621995944654599e+01,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(11,7,45,5.71297581970898633602e+01,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(12,7,64,5.43781413233075170418e+01,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(13,8,32,3.77758986850362461491e+01,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(14,8,45,5.05099398662579375258e+01,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(15,8,64,47.9629100789421,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(16,9,32,3.67464824678284429637e+01,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(17,9,45,4.93153365583012330813e+01,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(18,9,64,4.53376635547110851121e+01,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(19,10,32,3.88604621995944654599e+01,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(20,10,45,5.71297581970898633602e+01,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(21,10,64,5.43781413233075170418e+01,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(22,10,91,5.13044807586751829822e+01,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(23,11,32,3.77758986850362461491e+01,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(24,11,45,5.05099398662579375258e+01,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(25,11,64,47.9629100789421,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(26,11,91,4.28248296145534865795e+01,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(27,12,32,3.67464824678284429637e+01,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(28,12,45,4.93153365583012330813e+01,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(29,12,64,4.53376635547110851121e+01,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(30,12,91,4.30696112695836106363e+01,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(31,13,32,3.88604621995944654599e+01,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(32,13,45,5.71297581970898633602e+01,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(33,13,64,5.43781413233075170418e+01,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(34,13,91,5.13044807586751829822e+01,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(35,13,128,5.32440874606614826785e+01,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(36,13,181,5.44504282599612494681e+01,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(37,13,256,56.3034194627677,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(38,13,362,4.9687776608551651237e+01,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(39,13,600,49.0676058050847,'FINITE');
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
INSERT INTO "trial_system_attributes" VALUES(5,5,'fixed_params','{}');
INSERT INTO "trial_system_attributes" VALUES(6,6,'fixed_params','{}');
INSERT INTO "trial_system_attributes" VALUES(7,7,'fixed_params','{}');
INSERT INTO "trial_system_attributes" VALUES(8,8,'fixed_params','{}');
INSERT INTO "trial_system_attributes" VALUES(9,9,'fixed_params','{}');
INSERT INTO "trial_system_attributes" VALUES(10,10,'fixed_params','{}');
INSERT INTO "trial_system_attributes" VALUES(11,11,'fixed_params','{}');
INSERT INTO "trial_system_attributes" VALUES(12,12,'fixed_params','{}');
INSERT INTO "trial_system_attributes" VALUES(13,13,'fixed_params','{}');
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
INSERT INTO "trial_user_attributes" VALUES(2,1,'request','{"key": "bd37e216848c0514a35b41b3", "recipe": {"base": "google/bert_uncased_L-2_H-128_A-2", "revision": "30b0a37ccaaa32f332884b96992754e246e48c5f", "template": "This text \"[X]\" means [MASK].", "query_template": null, "document_template": null, "readout": "mask", "end_punctuation": ".", "max_length": 512}, "generator": "grid", "parent": null, "step": "", "items": 32, "precision": "float32"}');
INSERT INTO "trial_user_attributes" VALUES(3,2,'template','"This text \"[X]\" is [MASK]."');
INSERT INTO "trial_user_attributes" VALUES(4,2,'request','{"key": "de906cfae303bfb8796be7cd", "recipe": {"base": "google/bert_uncased_L-2_H-128_A-2", "revision": "30b0a37ccaaa32f332884b96992754e246e48c5f", "template": "This text \"[X]\" is [MASK].", "query_template": null, "document_template": null, "readout": "mask", "end_punctuation": ".", "max_length": 512}, "generator": "grid", "parent": null, "step": "", "items": 32, "precision": "float32"}');
INSERT INTO "trial_user_attributes" VALUES(5,3,'template','"This text \"[X]\" or [MASK]."');
INSERT INTO "trial_user_attributes" VALUES(6,3,'request','{"key": "335296ac1edafb1c278c2233", "recipe": {"base": "google/bert_uncased_L-2_H-128_A-2", "revision": "30b0a37ccaaa32f332884b96992754e246e48c5f", "template": "This text \"[X]\" or [MASK].", "query_template": null, "document_template": null, "readout": "mask", "end_punctuation": ".", "max_length": 512}, "generator": "grid", "parent": null, "step": "", "items": 32, "precision": "float32"}');
INSERT INTO "trial_user_attributes" VALUES(7,1,'outcome','{"outputs": "F4J3PxTieT/IbXM/eIJ5P6xadT/kFHk/AWp4P+/Xej8pBn0/6NpuP4kRbj/tfn8/ZkxhP0L4eT9+qHA/2f9zP0dNaj8QonM/htluPwc1az/5QHY/3td9Pzwjcj+8I3Q/Tjx0P2l0ej+2Ym0/e8B7P60kdD8zCnM/avN1PyDrbj8=", "score": 37.775898685036246, "seconds": 0.19781081899964192, "error": ""}');
INSERT INTO "trial_user_attributes" VALUES(8,2,'outcome','{"outputs": "TZl3P/iddz+4RHE/r5x3P1AvdT/OQ3c/uh15P/StfD/8cH0/c9xwPzpqbD8KTn8/3NpfP4Pydz9r1G0/FQZtPy2QZj8cvHA/HgBrP7zzZj8NAnQ/PgZ+Pxxvcj8MhHM/caJ0P/4nej+Z9Wg/AvJ7P4Dscz/epXE//yN1P55zaz8=", "score": 36.74648246782844, "seconds": 0.09433418699882168, "error": ""}');
INSERT INTO "trial_user_attributes" VALUES(9,3,'outcome','{"outputs": "pzF2P0oDdT9ik3E/YJ93P5G4dD9EU3g/+AJ3P76Zej9h8ns/kgtqP44GZj8q2X4/HzNgP2rPeD9y2G0/VX1xP4J7ZD8EtG8/R1doPzzqZz/7LnQ/4Td9P/vicj+sE3I/QcRvPzIIej+cXmo/EDd7P78KcT+vdW8/NPRzP3r1aD8=", "score": 38.860462199594465, "seconds": 0.08437736500127357, "error": ""}');
INSERT INTO "trial_user_attributes" VALUES(10,4,'template','"This text \"[X]\" or [MASK]."');
INSERT INTO "trial_user_attributes" VALUES(11,4,'request','{"key": "335296ac1edafb1c278c2233", "recipe": {"base": "google/bert_uncased_L-2_H-128_A-2", "revision": "30b0a37ccaaa32f332884b96992754e246e48c5f", "template": "This text \"[X]\" or [MASK].", "query_template": null, "document_template": null, "readout": "mask", "end_punctuation": ".", "max_length": 512}, "generator": "grid", "parent": null, "step": "", "items": 45, "precision": "float32"}');
INSERT INTO "trial_user_attributes" VALUES(12,5,'template','"This text \"[X]\" means [MASK]."');
INSERT INTO "trial_user_attributes" VALUES(13,5,'request','{"key": "bd37e216848c0514a35b41b3", "recipe": {"base": "google/bert_uncased_L-2_H-128_A-2", "revision": "30b0a37ccaaa32f332884b96992754e246e48c5f", "template": "This text \"[X]\" means [MASK].", "query_template": null, "document_template": null, "readout": "mask", "end_punctuation": ".", "max_length": 512}, "generator": "grid", "parent": null, "step": "", "items": 45, "precision": "float32"}');
INSERT INTO "trial_user_attributes" VALUES(14,6,'template','"This text \"[X]\" is [MASK]."');
INSERT INTO "trial_user_attributes" VALUES(15,6,'request','{"key": "de906cfae303bfb8796be7cd", "recipe": {"base": "google/bert_uncased_L-2_H-128_A-2", "revision": "30b0a37ccaaa32f332884b96992754e246e48c5f", "template": "This text \"[X]\" is [MASK].", "query_template": null, "document_template": null, "readout": "mask", "end_punctuation": ".", "max_length": 512}, "generator": "grid", "parent": null, "step": "", "items": 45, "precision": "float32"}');
INSERT INTO "trial_user_attributes" VALUES(16,4,'outcome','{"outputs": "pzF2P0oDdT9ik3E/YJ93P5G4dD9EU3g/+AJ3P76Zej9h8ns/kgtqP44GZj8q2X4/HzNgP2rPeD9y2G0/VX1xP4J7ZD8EtG8/R1doPzzqZz/7LnQ/4Td9P/vicj+sE3I/QcRvPzIIej+cXmo/EDd7P78KcT+vdW8/NPRzP3r1aD8wA2w/XztoP3Ekbj9ElGY/2oFxP5x/YD+xdXA/sMJlPxXTcj+oLms/Bq5kP2epcj9xgGQ/", "score": 57.12975819708986, "seconds": 0.1282337730008294, "error": ""}');
INSERT INTO "trial_user_attributes" VALUES(17,5,'outcome','{"outputs": "F4J3PxTieT/IbXM/eIJ5P6xadT/kFHk/AWp4P+/Xej8pBn0/6NpuP4kRbj/tfn8/ZkxhP0L4eT9+qHA/2f9zP0dNaj8QonM/htluPwc1az/5QHY/3td9Pzwjcj+8I3Q/Tjx0P2l0ej+2Ym0/e8B7P60kdD8zCnM/avN1PyDrbj9GLW4/xrluPzdKcj+fLWw/2gJzP95UZj/ndHI/SjduPy/Xdz8mxXQ/3sptP2TVdz9wums/", "score": 50.50993986625794, "seconds": 0.06312808899929223, "error": ""}');
INSERT INTO "trial_user_attributes" VALUES(18,6,'outcome','{"outputs": "TZl3P/iddz+4RHE/r5x3P1AvdT/OQ3c/uh15P/StfD/8cH0/c9xwPzpqbD8KTn8/3NpfP4Pydz9r1G0/FQZtPy2QZj8cvHA/HgBrP7zzZj8NAnQ/PgZ+Pxxvcj8MhHM/caJ0P/4nej+Z9Wg/AvJ7P4Dscz/epXE//yN1P55zaz8Aj20/oEBvP9hccD+ArWg/cyRwP9sNYz9GUXA/hRlsP9Cldj9o2XI/LGxpP0kWdj9RKWU/", "score": 49.31533655830123, "seconds": 0.0661428489984246, "error": ""}');
INSERT INTO "trial_user_attributes" VALUES(19,7,'template','"This text \"[X]\" or [MASK]."');
INSERT INTO "trial_user_attributes" VALUES(20,7,'request','{"key": "335296ac1edafb1c278c2233", "recipe": {"base": "google/bert_uncased_L-2_H-128_A-2", "revision": "30b0a37ccaaa32f332884b96992754e246e48c5f", "template": "This text \"[X]\" or [MASK].", "query_template": null, "document_template": null, "readout": "mask", "end_punctuation": ".", "max_length": 512}, "generator": "grid", "parent": null, "step": "", "items": 64, "precision": "float32"}');
INSERT INTO "trial_user_attributes" VALUES(21,8,'template','"This text \"[X]\" means [MASK]."');
INSERT INTO "trial_user_attributes" VALUES(22,8,'request','{"key": "bd37e216848c0514a35b41b3", "recipe": {"base": "google/bert_uncased_L-2_H-128_A-2", "revision": "30b0a37ccaaa32f332884b96992754e246e48c5f", "template": "This text \"[X]\" means [MASK].", "query_template": null, "document_template": null, "readout": "mask", "end_punctuation": ".", "max_length": 512}, "generator": "grid", "parent": null, "step": "", "items": 64, "precision": "float32"}');
INSERT INTO "trial_user_attributes" VALUES(23,9,'template','"This text \"[X]\" is [MASK]."');
INSERT INTO "trial_user_attributes" VALUES(24,9,'request','{"key": "de906cfae303bfb8796be7cd", "recipe": {"base": "google/bert_uncased_L-2_H-128_A-2", "revision": "30b0a37ccaaa32f332884b96992754e246e48c5f", "template": "This text \"[X]\" is [MASK].", "query_template": null, "document_template": null, "readout": "mask", "end_punctuation": ".", "max_length": 512}, "generator": "grid", "parent": null, "step": "", "items": 64, "precision": "float32"}');
INSERT INTO "trial_user_attributes" VALUES(25,7,'outcome','{"outputs": "pzF2P0oDdT9ik3E/YJ93P5G4dD9EU3g/+AJ3P76Zej9h8ns/kgtqP44GZj8q2X4/HzNgP2rPeD9y2G0/VX1xP4J7ZD8EtG8/R1doPzzqZz/7LnQ/4Td9P/vicj+sE3I/QcRvPzIIej+cXmo/EDd7P78KcT+vdW8/NPRzP3r1aD8wA2w/XztoP3Ekbj9ElGY/2oFxP5x/YD+xdXA/sMJlPxXTcj+oLms/Bq5kP2epcj9xgGQ/pgBtP7+Nbz/yWm8/pd19P3YAbz8KB3g/WtxuP1XCdT/2k2Y/gfdzP0TEUT/OS3c/XAppP1T7bz/LLn4/GpRyP5OacD+zWWI/bI5rPw==", "score": 54.37814132330752, "seconds": 0.14286251100020309, "error": ""}');
INSERT INTO "trial_user_attributes" VALUES(26,8,'outcome','{"outputs": "F4J3PxTieT/IbXM/eIJ5P6xadT/kFHk/AWp4P+/Xej8pBn0/6NpuP4kRbj/tfn8/ZkxhP0L4eT9+qHA/2f9zP0dNaj8QonM/htluPwc1az/5QHY/3td9Pzwjcj+8I3Q/Tjx0P2l0ej+2Ym0/e8B7P60kdD8zCnM/avN1PyDrbj9GLW4/xrluPzdKcj+fLWw/2gJzP95UZj/ndHI/SjduPy/Xdz8mxXQ/3sptP2TVdz9wums/cOBxPxVzdT8WY3I/6r5+P6tecj/ebXs/lgpuP/FleD9ZIWw/ORl4P+hPXz/Q0Hk/+zdtP4vLdD+Bvn4/Nwp4P240dD/Yems/36RuPw==", "score": 47.9629100789421, "seconds": 0.06904014900101174, "error": ""}');
INSERT INTO "trial_user_attributes" VALUES(27,9,'outcome','{"outputs": "TZl3P/iddz+4RHE/r5x3P1AvdT/OQ3c/uh15P/StfD/8cH0/c9xwPzpqbD8KTn8/3NpfP4Pydz9r1G0/FQZtPy2QZj8cvHA/HgBrP7zzZj8NAnQ/PgZ+Pxxvcj8MhHM/caJ0P/4nej+Z9Wg/AvJ7P4Dscz/epXE//yN1P55zaz8Aj20/oEBvP9hccD+ArWg/cyRwP9sNYz9GUXA/hRlsP9Cldj9o2XI/LGxpP0kWdj9RKWU/kshvP6vFdj9FwXA/zHl+P4wPdD8V13o/GR1rP7u1dz8NDGU/IXB1P85QUz9u03k/ETtsP1DScT/NAH8/xdl0P8nycz/rtms/wVdsPw==", "score": 45.337663554711085, "seconds": 0.07829571700131055, "error": ""}');
INSERT INTO "trial_user_attributes" VALUES(28,10,'template','"This text \"[X]\" or [MASK]."');
INSERT INTO "trial_user_attributes" VALUES(29,10,'request','{"key": "335296ac1edafb1c278c2233", "recipe": {"base": "google/bert_uncased_L-2_H-128_A-2", "revision": "30b0a37ccaaa32f332884b96992754e246e48c5f", "template": "This text \"[X]\" or [MASK].", "query_template": null, "document_template": null, "readout": "mask", "end_punctuation": ".", "max_length": 512}, "generator": "grid", "parent": null, "step": "", "items": 91, "precision": "float32"}');
INSERT INTO "trial_user_attributes" VALUES(30,11,'template','"This text \"[X]\" means [MASK]."');
INSERT INTO "trial_user_attributes" VALUES(31,11,'request','{"key": "bd37e216848c0514a35b41b3", "recipe": {"base": "google/bert_uncased_L-2_H-128_A-2", "revision": "30b0a37ccaaa32f332884b96992754e246e48c5f", "template": "This text \"[X]\" means [MASK].", "query_template": null, "document_template": null, "readout": "mask", "end_punctuation": ".", "max_length": 512}, "generator": "grid", "parent": null, "step": "", "items": 91, "precision": "float32"}');
INSERT INTO "trial_user_attributes" VALUES(32,12,'template','"This text \"[X]\" is [MASK]."');
INSERT INTO "trial_user_attributes" VALUES(33,12,'request','{"key": "de906cfae303bfb8796be7cd", "recipe": {"base": "google/bert_uncased_L-2_H-128_A-2", "revision": "30b0a37ccaaa32f332884b96992754e246e48c5f", "template": "This text \"[X]\" is [MASK].", "query_template": null, "document_template": null, "readout": "mask", "end_punctuation": ".", "max_length": 512}, "generator": "grid", "parent": null, "step": "", "items": 91, "precision": "float32"}');
INSERT INTO "trial_user_attributes" VALUES(34,10,'outcome','{"outputs": "pzF2P0oDdT9ik3E/YJ93P5G4dD9EU3g/+AJ3P76Zej9h8ns/kgtqP44GZj8q2X4/HzNgP2rPeD9y2G0/VX1xP4J7ZD8EtG8/R1doPzzqZz/7LnQ/4Td9P/vicj+sE3I/QcRvPzIIej+cXmo/EDd7P78KcT+vdW8/NPRzP3r1aD8wA2w/XztoP3Ekbj9ElGY/2oFxP5x/YD+xdXA/sMJlPxXTcj+oLms/Bq5kP2epcj9xgGQ/pgBtP7+Nbz/yWm8/pd19P3YAbz8KB3g/WtxuP1XCdT/2k2Y/gfdzP0TEUT/OS3c/XAppP1T7bz/LLn4/GpRyP5OacD+zWWI/bI5rP+70Zz97RnE/84VvP2Qhcz8hZGE/3/N4P7u/bj/ulW4/bzZyP+NgeD/JImc/5yBwP5QFcj+RwXM/LpBoP7ZvdT+JeHM/rqxtP8lKez9m0G0/Lah+P6jxdz8oKGQ/ViBqP+DXeD+5vnc/ZLRxPw==", "score": 51.30448075867518, "seconds": 0.1492308770011732, "error": ""}');
INSERT INTO "trial_user_attributes" VALUES(35,11,'outcome','{"outputs": "F4J3PxTieT/IbXM/eIJ5P6xadT/kFHk/AWp4P+/Xej8pBn0/6NpuP4kRbj/tfn8/ZkxhP0L4eT9+qHA/2f9zP0dNaj8QonM/htluPwc1az/5QHY/3td9Pzwjcj+8I3Q/Tjx0P2l0ej+2Ym0/e8B7P60kdD8zCnM/avN1PyDrbj9GLW4/xrluPzdKcj+fLWw/2gJzP95UZj/ndHI/SjduPy/Xdz8mxXQ/3sptP2TVdz9wums/cOBxPxVzdT8WY3I/6r5+P6tecj/ebXs/lgpuP/FleD9ZIWw/ORl4P+hPXz/Q0Hk/+zdtP4vLdD+Bvn4/Nwp4P240dD/Yems/36RuP0vNbD+XCHI/l4p0P8+1dj99S2o/f+16P0nZcj821nA/cBR3P5AYeT/IHG8/ha9zP9eAdD8jhXo/EPVsP+oXdz8m0HU/qlpwP9ecfD8EhXI/fZd+Px0Aez/yEm0/439uP+66ej+B13k/dcd1Pw==", "score": 42.82482961455349, "seconds": 0.09426373499991314, "error": ""}');
INSERT INTO "trial_user_attributes" VALUES(36,12,'outcome','{"outputs": "TZl3P/iddz+4RHE/r5x3P1AvdT/OQ3c/uh15P/StfD/8cH0/c9xwPzpqbD8KTn8/3NpfP4Pydz9r1G0/FQZtPy2QZj8cvHA/HgBrP7zzZj8NAnQ/PgZ+Pxxvcj8MhHM/caJ0P/4nej+Z9Wg/AvJ7P4Dscz/epXE//yN1P55zaz8Aj20/oEBvP9hccD+ArWg/cyRwP9sNYz9GUXA/hRlsP9Cldj9o2XI/LGxpP0kWdj9RKWU/kshvP6vFdj9FwXA/zHl+P4wPdD8V13o/GR1rP7u1dz8NDGU/IXB1P85QUz9u03k/ETtsP1DScT/NAH8/xdl0P8nycz/rtms/wVdsP6fgaj8H+HE/EjxxPwt6dj/8CGY/3HJ5PzzndD9HO28/cLZ0P5dueD86fWw/J9JxP0T3cz+J3nc/pQ9qP6ubdT8fvnQ/z3xvP53zeT+17W4/hYZ+P6k/ej/Q3Ws/NbJsP+hxej/AEHk/70d2Pw==", "score": 43.06961126958361, "seconds": 0.09146491899991815, "error": ""}');
INSERT INTO "trial_user_attributes" VALUES(37,13,'template','"This text \"[X]\" or [MASK]."');
INSERT INTO "trial_user_attributes" VALUES(38,13,'request','{"key": "335296ac1edafb1c278c2233", "recipe": {"base": "google/bert_uncased_L-2_H-128_A-2", "revision": "30b0a37ccaaa32f332884b96992754e246e48c5f", "template": "This text \"[X]\" or [MASK].", "query_template": null, "document_template": null, "readout": "mask", "end_punctuation": ".", "max_length": 512}, "generator": "grid", "parent": null, "step": "", "items": 600, "precision": "float32"}');
INSERT INTO "trial_user_attributes" VALUES(39,13,'outcome','{"outputs": "pzF2P0oDdT9ik3E/YJ93P5G4dD9EU3g/+AJ3P76Zej9h8ns/kgtqP44GZj8q2X4/HzNgP2rPeD9y2G0/VX1xP4J7ZD8EtG8/R1doPzzqZz/7LnQ/4Td9P/vicj+sE3I/QcRvPzIIej+cXmo/EDd7P78KcT+vdW8/NPRzP3r1aD8wA2w/XztoP3Ekbj9ElGY/2oFxP5x/YD+xdXA/sMJlPxXTcj+oLms/Bq5kP2epcj9xgGQ/pgBtP7+Nbz/yWm8/pd19P3YAbz8KB3g/WtxuP1XCdT/2k2Y/gfdzP0TEUT/OS3c/XAppP1T7bz/LLn4/GpRyP5OacD+zWWI/bI5rP+70Zz97RnE/84VvP2Qhcz8hZGE/3/N4P7u/bj/ulW4/bzZyP+NgeD/JImc/5yBwP5QFcj+RwXM/LpBoP7ZvdT+JeHM/rqxtP8lKez9m0G0/Lah+P6jxdz8oKGQ/ViBqP+DXeD+5vnc/ZLRxP68Uej/N6Hk/jnhtP+/Odj83PnE/NmByP5sqdj+Xk2o/MX5oPzdxZD8upWI/50J4P4iBYz/Gdl4//FVuP0GPaT/+oF0/iE59PwKaWz9c/Hc/sr58P/CBbT9peHk/DiJ4PyuicD+tcmc/k8NkP/YTcj+3Rmw/g6J0P/kmcz9JfWk/WndqP7LsbT8oBHs/4tF2P0z+cj9XrG0/5BljP/wHbT+0/3s/4L9nPzM2aT+voXM/U2l1Px4Zdz+I8lk/tFh4PwYSfz+CEGk/BFZxP7rZcz9WC28/0UJ1P7LSdz/YF3M/jFZiPxCMbD9L7XM/P+t4P7LYcz+cIns/Fo51P1kreT9C0WQ/c19wP9l6Zz/wKXI/sKlRP7s5cz/j1XI/RSJwP7aDeT+xfXM/28hvPw9maT9eQmY/7NB4PzR5dT9rYHE/Jcl1P8gbZz/kamY/tVhlP01zbj+Zz3o/Mu5oPzGZbT8bCno/ViByP4yUfD/TqG0/6yB3PwrBeT/5XGY/dudbP6aSXz/SknA/kxJjP0C2aT/u4XI/ZtdqP4GYdT8CkmM/Bx1wP8xzcD9CSWk/zLJ3P0+3dT9juXk//bp3P9BRRT+lS3E/PxB2P0fCcz/x4mo/RgFwP53mdD97AnU/gMppPxeNdT9HuWk/AGB2Pxu9dj9sAGU//B52P5ekej8C93M/6PNNPyKzXz+einQ/pHZmPyz5fD8jZHg/7WBnP7wPej85+G0/4pZsP6k2ez91tHI/vod5PyFDeD+S2Gs/zAl2P6YncD9FUHg/KEBTP+wOcj+c73M/NUh4PzdJez/IIm4/62F3P5w6cT8t6nE/lIBoP42bbj+iE3I/dhFgP6KKcj/PZlw/rA1hP0z7ZD8O4m8/xZ1lP/I1dj/FT3A/3xxiP4inbj8jbW8//LtzP0qqcD9h2nA/svF2P4/EcT+hhH0/zlF7P1SreD9xXXA/Kzd5P6z/dj/lYUU/fPRzP8eIcD/QJ2w/nOJzP31sdz/2hHY/6T98P3rMaD+k8Gk/uENyP5pqeD/t+HE/tEVnP1pbdD8JUHg/g3J3P3AnaD9PbXs/WEx3P1e1aD/PfXE/eidhPwA1dT+eVGo/+kN8PwBybT9NTXc/sC10P7D5Zj/EN2w/p+BkP185cD9EZ3Y/fTt0P9lzdz/xw2k/6ExoP6r7eD/nt3g/ZRZmP9ZUcj+t+nE/vJ9tP5IfcT/jmmg/3MlbP2Esaz/mOnw/3S5yPy4tbT+AIFY/xldwP/5jXz/tf28/lflkP9LKcj/U1XU/WPJwP5S9aD+Lgmc/sMVxPyXgeT9SAnM/FV9zPxO0eD8sS3I/9ORzP2Aqaz8IVHY/hIZVP9FfeD81SWg/vZlwP5Claj+csms/XipxP2aUcD9uMWo//pZdP1sBYj/dVng/InVwP6p/cz+XOno/UNVoPz+ZfT+cFm0/YxxsPzWTdD+M+Wo/y0F7P37Kdj+0xnE/RPBoP4jsbT+V9Hc/4pRePyqEdz9e/1o/NN1rP8jgcT9W9XY/0IRzP+7KbT9WZXU/+cR3PxR/cj+QTGw/RGd2P9p0Yz+NKXA/7rVuP5Fbaz9/LnY/jfRnP8nQdj/IzWU/HKtwP5BIdD95pmE/xel8P7Gfez9sN3k/QWtuP85nZz+K0nI/ej1pP6F8bz9m5G0/oPdvP1ISbz+vYGs/WhFuPzhwcD+U7nI/7NllP+Gobz+103I/pnpoP/7UWD8Cmmo/67tgP4UReD8cAnM/6Kl0PzQ4cz8QimU/Iih3PwCldD/yVGk/Xa5iP4jFaT86gWo/o/54P8wsbD+Z120/2htjPz2LYj+D0nE/+rlfP4glbz9aXFw/RZBxP3o5cD+SyXI/IHtwP3gldT9Pq3I/xS5xPxS4eD+aGHc/jDl1PxPZeT/dZnA/JSJyP1ficD9Su3Q/0m12Pzo9bD9nLHM/F4BxP5IVTT/zrGo/LClwP069cT9Vt2s/gzFoP3O0dj+LeXU/kOViP4Cvbz+fmW8/IEdrP0sYbD/By3g//R12P5hxcz+h6Hs/pmZtP8D1Zz8uG08/QzlyPzdLcT+G2Ww/JBFWP2AUbj80z3E/QlttP3hnaz9sO1g/JpZMPzMVdj/1xWY/DhpuP9JEaj8cGHA/gnRtP3QEeT97YVI/psRwPyKzcD/e42Q/pp9yPyh/YT8wuXU/6WRwP9dKfD9RxWE/i558P1r7bT+OPnQ/9ItuP2NgcT96O3w/f4dxP5y6Xz8pYHE/NBFvP+iKdD/Nq2U/NUFuP0d/bz9vg3A/loN0Pw+bcj9Mhnk/8IlwP/p3cT8eAXQ/sDF5P+JtcD9UW3g/EZ11P8GBdT9jsXI/5fJvP6cwcz9Sbn4/SPhsP2PEeT8wH3c/IaB5P4BQbj8KEng/RjJ6P+Z0cD9UsGY/JNxoPwuYcj/clHQ/l+JyP5IwbD+m5mA/I+x6P+NMaD+BjGo/uZtwP8zzdz9M+nc/qwtNP+rNbT8CJV0/hmVtP17Hdj+F23c/goJyPwINdz9/9mI/L71wP3T0cT/H/2o/BJ9YP3Okbj+4RHM//6BlPz2dez/xEWs//SVqPwEAaj8RQGg/AblwP6DnYz8EMFs/WrNlP7UNbz8ge18/PRt+Pz0qaD8GNGU/wi51P0Dxcz/9iGo/XDh1P53Uez8MTGw/vpJmP3jUcj90lGs/81BPP5RdZj9DeHc/dml9P+pOXT8NM3Y/qLFoP3NFdz+N4Ws/", "score": 49.0676058050847, "seconds": 0.5086274200002663, "error": ""}');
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
INSERT INTO "trial_values" VALUES(1,1,0,3.77758986850362461491e+01,'FINITE');
INSERT INTO "trial_values" VALUES(2,2,0,3.67464824678284429637e+01,'FINITE');
INSERT INTO "trial_values" VALUES(3,3,0,3.88604621995944654599e+01,'FINITE');
INSERT INTO "trial_values" VALUES(4,4,0,5.71297581970898633602e+01,'FINITE');
INSERT INTO "trial_values" VALUES(5,5,0,5.05099398662579375258e+01,'FINITE');
INSERT INTO "trial_values" VALUES(6,6,0,4.93153365583012330813e+01,'FINITE');
INSERT INTO "trial_values" VALUES(7,7,0,5.43781413233075170418e+01,'FINITE');
INSERT INTO "trial_values" VALUES(8,8,0,47.9629100789421,'FINITE');
INSERT INTO "trial_values" VALUES(9,9,0,4.53376635547110851121e+01,'FINITE');
INSERT INTO "trial_values" VALUES(10,10,0,5.13044807586751829822e+01,'FINITE');
INSERT INTO "trial_values" VALUES(11,11,0,4.28248296145534865795e+01,'FINITE');
INSERT INTO "trial_values" VALUES(12,12,0,4.30696112695836106363e+01,'FINITE');
INSERT INTO "trial_values" VALUES(13,13,0,49.0676058050847,'FINITE');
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
INSERT INTO "trials" VALUES(1,0,1,'PRUNED','2026-12-25 16:50:05.472007','2026-12-25 16:50:05.579866');
INSERT INTO "trials" VALUES(2,1,1,'PRUNED','2026-12-25 16:50:05.600476','2026-12-25 16:50:05.672499');
INSERT INTO "trials" VALUES(3,2,1,'PRUNED','2026-12-25 16:50:05.688300','2026-12-25 16:50:05.758164');
INSERT INTO "trials" VALUES(4,3,1,'PRUNED','2026-12-25 16:50:05.831721','2026-12-25 16:50:05.884773');
INSERT INTO "trials" VALUES(5,4,1,'PRUNED','2026-12-25 16:50:05.897250','2026-12-25 16:50:05.947975');
INSERT INTO "trials" VALUES(6,5,1,'PRUNED','2026-12-25 16:50:05.961912','2026-12-25 16:50:06.013965');
INSERT INTO "trials" VALUES(7,6,1,'PRUNED','2026-12-25 16:50:06.090741','2026-12-25 16:50:06.156041');
INSERT INTO "trials" VALUES(8,7,1,'PRUNED','2026-12-25 16:50:06.170388','2026-12-25 16:50:06.226179');
INSERT INTO "trials" VALUES(9,8,1,'PRUNED','2026-12-25 16:50:06.243968','2026-12-25 16:50:06.305803');
INSERT INTO "trials" VALUES(10,9,1,'PRUNED','2026-12-25 16:50:06.379195','2026-12-25 16:50:06.453371');
INSERT INTO "trials" VALUES(11,10,1,'PRUNED','2026-12-25 16:50:06.467440','2026-12-25 16:50:06.547999');
INSERT INTO "trials" VALUES(12,11,1,'PRUNED','2026-12-25 16:50:06.562328','2026-12-25 16:50:06.640808');
INSERT INTO "trials" VALUES(13,12,1,'COMPLETE','2026-12-25 16:50:06.683698','2026-12-25 16:50:07.150237');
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
