apiVersion: console.openshift.io/v1
kind: ConsoleNotification
metadata:
  name: cluster-banner
spec:
  text: This cluster is managed from Git. Changes made by hand may be undone.
  location: BannerTop
  color: "#ffffff"
  backgroundColor: "#0066cc"
