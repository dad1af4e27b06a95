<BundleInfo name="ChimeraX-E2EFold" version="0.1.0" package="chimerax.e2efold"
            minSessionVersion="1" maxSessionVersion="1">
  <Author>The E2EFold developers</Author>
  <Email/>
  <URL/>
  <Synopsis>Predict RNA secondary and 3D structure</Synopsis>
  <Description>See README.md</Description>
  <Categories><Category name="Structure Prediction"/></Categories>
  <AdditionalPackages><Package name="chimerax.e2efold" folder="bundle"/></AdditionalPackages>
  <Classifiers>
    <ChimeraXClassifier>ChimeraX :: Command :: e2efold :: Structure Prediction :: Predict the 3D structure of an RNA</ChimeraXClassifier>
    <ChimeraXClassifier>ChimeraX :: Command :: debfold :: Structure Prediction :: Predict the base pairs of an RNA</ChimeraXClassifier>
    <ChimeraXClassifier>ChimeraX :: Tool :: E2EFold :: Structure Prediction :: Predict RNA structure</ChimeraXClassifier>
  </Classifiers>
</BundleInfo>
