# A job that reads one fixed version of a table as plain files. Only the sidecar knows Iceberg.
# Needs Kubernetes 1.29 or later, and the image of contrib/Containerfile in your own registry.
apiVersion: batch/v1
kind: Job
metadata:
  name: train
spec:
  template:
    spec:
      restartPolicy: Never
      initContainers:
        - name: bergfs
          image: bergfs:1.1.0
          restartPolicy: Always # a sidecar: it starts before the job and stops after it
          args:
            - -o
            - ref=training-v1,allow_other,cache_dir=/cache,cache_size=8G
            - s3://my-bucket/warehouse/orders
            - /tables/orders
          envFrom:
            - secretRef:
                name: bergfs-s3 # AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_REGION
          securityContext:
            privileged: true # Bidirectional propagation demands it
            readOnlyRootFilesystem: true
          startupProbe:
            exec:
              command: [test, -e, /tables/orders/current/digest]
            periodSeconds: 1
            failureThreshold: 60
          volumeMounts:
            - name: orders
              mountPath: /tables/orders
              mountPropagation: Bidirectional
            - name: cache
              mountPath: /cache
      containers:
        - name: train
          image: debian:bookworm-slim
          command: [wc, -l, /data/current/rows.csv]
          securityContext:
            runAsUser: 1000
            allowPrivilegeEscalation: false
          volumeMounts:
            - name: orders
              mountPath: /data
              mountPropagation: HostToContainer
              readOnly: true
      volumes:
        - name: orders
          emptyDir: {}
        - name: cache
          emptyDir:
            sizeLimit: 10Gi
