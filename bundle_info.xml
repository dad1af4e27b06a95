<BundleInfo name="ChimeraX-E2EFold" version="0.1.0" package="chimerax.e2efold"
            minSessionVersion="1" maxSessionVersion="1">
  <Author>The E2EFold developers</Author>
  <Synopsis>Predict RNA secondary and 3D structure</Synopsis>
  <Categories><Category name="Structure Prediction"/></Categories>
  <AdditionalPackages><Package name="chimerax.e2efold" folder="bundle"/></AdditionalPackages>
  <Classifiers>
    <ChimeraXClassifier>ChimeraX :: Command :: e2efold :: Structure Prediction :: Fold an RNA</ChimeraXClassifier>
  </Classifiers>
</BundleInfo>
