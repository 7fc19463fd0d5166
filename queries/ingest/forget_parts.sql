-- Of parts that no longer exist, only the turns stay. Should one come back, it is read whole.
delete from rejects where part in ({{names}});
update parts set fingerprint = null, bookmark = null, copies = 0, skipped = 0 where name in ({{names}});
