# Creature homes. The host and the runs share it, and a run is given only its own subpaths.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: biont-homes
spec:
  accessModes: [ReadWriteMany]  # on a single node, ReadWriteOnce will do
  resources:
    requests:
      storage: 100Gi
---
# The store, settings, lineage and tasks. No run mounts it. SQLite wants a block device here, not NFS.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: biont-host
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 20Gi
